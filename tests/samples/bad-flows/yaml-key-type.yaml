flow: demo
steps:
  - id: names
    let:
      [a, b]: 1
