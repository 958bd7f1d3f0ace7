flow: demo
params:
  version: {type: string}
steps:
  - id: names
    let:
      value: ${{ regexMatch(params.version, '^(?!0)') }}
