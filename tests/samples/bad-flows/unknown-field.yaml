flow: demo
steps:
  - id: build
    run: make
    effect: readonly
  - id: sub
    call: callees/deploy.yaml
    with: {host: a}
  - id: names
    let:
      code: ${{ steps.build.output.exitcode }}
      size: ${{ steps.build.output.stdout.length }}
      link: ${{ steps.sub.output.link }}
