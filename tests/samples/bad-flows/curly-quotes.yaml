flow: demo
steps:
  - id: built
    assert:
      - file: “dist/app”
