flow: demo
steps:
  - id: login
    human: Who deploys?
    input:
      type: object
      properties:
        user: {type: string}
        password: {type: string}
