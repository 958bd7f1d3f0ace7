flow: demo
steps:
  - id: build
    run: make
    effect: readonly
    expect: *checks
