flow: demo
steps:
  - id: build it
    run: make
    effect: readonly
