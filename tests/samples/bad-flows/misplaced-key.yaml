flow: demo
steps:
  - id: approve
    human: Ship it?
    retry: 3
