flow: demo
steps:
  - id: build
    run: make
    human: Did it work?
