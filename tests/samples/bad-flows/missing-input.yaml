flow: demo
steps:
  - id: sub
    call: callees/deploy.yaml
    on_fail: {repair: callees/deploy.yaml}
