flow: demo
params:
  version: {type: string}
steps:
  - id: build
    run: make
    effect: readonly
  - id: names
    let:
      tag: ${{ params.verison }}
      log: ${{ steps.biuld.output.stdout }}
      same: ${{ vars.version }}
      home: ${{ env.HOME }}
      host: ${{ iter.host }}
