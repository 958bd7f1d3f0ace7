name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: scripts/test

  action:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: audit
        uses: ./
        continue-on-error: true # the sample has faults
        with:
          paths: examples/session.jsonl
          sarif: stepcheck.sarif
      - name: The faults were found
        env:
          STATUS: ${{ steps.audit.outputs.status }}
        run: test "$STATUS" = 1 && test -s stepcheck.sarif
