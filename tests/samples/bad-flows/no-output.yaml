flow: demo
steps:
  - id: names
    let: {tag: v1}
  - id: approve
    human: Ship ${{ steps.names.output.tag }}?
