flow: demo
params:
  version: {type: string}
steps:
  - id: build
    run: make
    effect: readonly
    output_schema: {type: object, required: [version]}
outputs:
  count:
    from: ${{ params.version }}
    schema: {type: integer}
