flow: demo
steps:
  - id: names
    let:
      value: ${{ steps.build.outputs }}
