flow: demo
steps:
  - id: publish
    run: ./publish.sh
    retry: 3
    expect:
      - file: receipt
  - id: sub
    call: callees/deploy.yaml
    with: {host: a}
    on_fail: {retry: 2}
on_fail: {retry: 2}
