flow: ship
params:
  version: {type: string}
steps:
  - id: build
    run: echo ${{ params.version }} > app.txt
    idempotent: true
    expect:
      - file: app.txt
        contains: ${{ params.version }}
  - id: approve
    human: Ship ${{ params.version }}?
  - id: publish
    run: cat app.txt >> released.txt
    done_if: &released
      - file: released.txt
        contains: ${{ params.version }}
    expect: *released
outputs:
  shipped: ${{ params.version }}
