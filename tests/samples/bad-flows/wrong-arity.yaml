flow: demo
params:
  version: {type: string}
steps:
  - id: names
    let:
      value: ${{ len(params.version, 2) }}
