flow: demo
params:
  version: {type: string}
steps:
  - id: next
    run: echo $(( ${{ params.version }} + 1 ))
    effect: readonly
