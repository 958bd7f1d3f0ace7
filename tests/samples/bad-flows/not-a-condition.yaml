flow: demo
params:
  version: {type: string}
steps:
  - id: build
    run: make
    effect: readonly
    expect:
      - ${{ steps.build.output.exit_code }}
  - id: branch
    if: ${{ params.version }}
    then:
      - id: approve
        human: Ship it?
