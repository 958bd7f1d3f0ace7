flow: demo
steps:
  - &first
    id: build
    run: make
    effect: readonly
  - <<: *first
    id: again
