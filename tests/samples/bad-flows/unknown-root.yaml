flow: demo
params:
  version: {type: string}
steps:
  - id: names
    let:
      value: ${{ param.version }}
