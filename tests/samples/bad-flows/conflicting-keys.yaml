flow: demo
steps:
  - id: build
    run: make
    effect: readonly
    idempotent: false
