flow: demo
params:
  version: {type: string}
steps:
  - id: names
    let:
      value: ${{ regexMatch('1.2', params.version) }}
