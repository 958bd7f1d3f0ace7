flow: demo
steps:
  - id: build
    timeout: 5m
