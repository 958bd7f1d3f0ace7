flow: demo
steps:
  - id: sub
    call: ./nowhere.yaml
