flow: demo
steps:
  - id: sub
    call: callees/deploy.yaml
    with: {hosts: a}
