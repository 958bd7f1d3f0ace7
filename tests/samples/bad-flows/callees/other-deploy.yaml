flow: deploy
steps:
  - id: note
    let: {done: true}
