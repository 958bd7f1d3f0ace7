flow: demo
steps:
  - id: build
    run: make
    effect: readonly
  - id: sub
    call: callees/deploy.yaml
    with:
      host: ${{ steps.build.output.exit_code }}
      tier: prodution
      replicas: 0
