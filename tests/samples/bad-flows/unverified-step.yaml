flow: demo
steps:
  - id: publish
    run: ./publish.sh
