flow: demo
steps:
  - id: names
    let:
      value: !env HOME
