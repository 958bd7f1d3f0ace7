flow: demo
steps:
  - id: build
    run: make
    effect: readonly
    retry: {attempts: 3, on: [action_failed_final]}
