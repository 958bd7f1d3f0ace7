flow: demo
params:
  version: {type: string}
steps:
  - id: names
    let:
      value: ${{ params.version = '1' }}
