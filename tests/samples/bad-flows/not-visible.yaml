flow: demo
steps:
  - id: early
    run: echo ${{ steps.each.output }} ${{ steps.early.output.stdout }}
    effect: readonly
  - id: branch
    if: ${{ true }}
    then:
      - id: left
        let: {side: left}
    else:
      - id: right
        let:
          other: ${{ vars.side }}
          again: ${{ vars.other }}
  - id: each
    foreach: [a, b]
    as: host
    do:
      - id: ping
        run: ping ${{ iter.host }} ${{ steps.each.output }}
        effect: readonly
  - id: late
    let:
      reply: ${{ steps.ping.output.stdout }}
      last: ${{ iter.host }}
