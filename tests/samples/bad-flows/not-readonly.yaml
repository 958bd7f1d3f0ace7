flow: demo
steps:
  - id: tidy
    file: {delete: dist/app}
    effect: readonly
