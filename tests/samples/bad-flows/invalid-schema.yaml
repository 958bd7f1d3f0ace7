flow: demo
params:
  count: {type: int}
  name: {type: string, pattern: '^(?!root)'}
  config: {$ref: '#/$defs/config'}
steps:
  - id: build
    run: make
    effect: readonly
