flow: demo
steps:
  - id: note
    file: {write: notes.txt}
    expect:
      - file: notes.txt
