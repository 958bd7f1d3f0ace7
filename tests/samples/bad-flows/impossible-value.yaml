flow: demo
steps:
  - id: build
    run: make
    effect: readonly
  - id: built
    assert:
      - ${{ steps.build.verdict == 'passed' }}
