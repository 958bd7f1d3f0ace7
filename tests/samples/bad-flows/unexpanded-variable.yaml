flow: demo
params:
  version: {type: string}
steps:
  - id: build
    run: make
    cwd: ~/app
    expect:
      - file: dist/app-$VERSION.tgz
      - http: https://${HOST}/health
