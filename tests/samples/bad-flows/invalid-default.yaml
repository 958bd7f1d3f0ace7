flow: demo
params:
  port: {type: integer, default: '8080'}
  hosts: {type: array, default: web1}
steps:
  - id: build
    run: make
    effect: readonly
