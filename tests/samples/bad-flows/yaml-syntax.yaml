flow: demo
steps:
  - id: approve
    human: Next: ship it?
