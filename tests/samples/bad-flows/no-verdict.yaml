flow: demo
steps:
  - id: build
    run: make
  - id: built
    assert:
      - ${{ steps.build.verdict == 'pass' }}
