flow: demo
steps:
  - id: approve
    human: Ship it?
  - id: there
    from: approve
    assert:
      - file: dist/app
