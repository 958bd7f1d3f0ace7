flow: demo
steps:
  - id: first
    let: {tag: a}
  - id: outer
    foreach: [1, 2]
    as: n
    do:
      - id: inner
        foreach: [3, 4]
        as: n
        do:
          - id: second
            let: {tag: b}
