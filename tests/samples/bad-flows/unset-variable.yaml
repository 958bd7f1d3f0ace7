flow: demo
params:
  version: {type: string}
steps:
  - id: look
    run: |
      SHA=$(git rev-parse HEAD)
      echo "$SHA"
    effect: readonly
  - id: tag
    run: git tag v$VERSION "${SHA}"
    expect:
      - run: git describe
