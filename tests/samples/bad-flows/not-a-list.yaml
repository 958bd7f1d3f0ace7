flow: demo
params:
  version: {type: string}
steps:
  - id: each
    foreach: ${{ params.version }}
    as: part
    do:
      - id: approve
        human: Ship it?
