flow: demo
steps:
  - id: build
    run: make
    effect: readonly
  - id: build
    assert:
      - {id: there, file: a}
      - {id: there, file: b}
