flow: demo
steps:
  - id: again
    call: ./call-cycle.yaml
