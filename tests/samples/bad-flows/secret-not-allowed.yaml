flow: demo
steps:
  - id: approve
    human: Use ${{ secrets.TOKEN }}?
