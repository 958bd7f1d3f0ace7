flow: demo
steps:
  - id: health
    http:
      url: example.org/health
      status: [200, 2000]
  - id: hook
    python: tools.notify
    expect:
      - file: dist/app
        sha256: abc
