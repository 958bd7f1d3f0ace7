flow: demo
steps:
  - id: build
    run: make
    effect: readonly
    env:
      TOKEN: ${{ concat('x', secrets.TOKEN) }}
