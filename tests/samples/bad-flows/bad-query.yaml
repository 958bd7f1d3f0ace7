flow: demo
params:
  version: {type: string}
steps:
  - id: names
    let:
      value: ${{ jsonPath(params.version, '$[') }}
