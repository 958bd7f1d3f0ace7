flow: demo
steps:
  - id: build
    run: make
    expct:
      - file: dist/app
