flow: demo
steps:
  - id: build
    run: make
    effect: readonly
    run: make test
