flow: demo
steps:
  - id: one
    call: callees/deploy.yaml
    with: {host: a}
  - id: two
    call: callees/other-deploy.yaml
