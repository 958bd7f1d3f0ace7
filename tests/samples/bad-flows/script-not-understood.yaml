flow: demo
params:
  version: {type: string}
steps:
  - id: greet
    run: echo "${{ params.version }}
    effect: readonly
