flow: demo
steps:
  - id: names
    let:
      value: 1.10
