flow: demo
params:
  version: {type: string}
steps:
  - id: names
    let: {tag: ${{ params.version }}}
