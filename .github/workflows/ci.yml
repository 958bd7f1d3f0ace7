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
    timeout-minutes: 30
    # .ci/run installs Debian's packages, as root. The tests need an init to reap orphans.
    container:
      image: python:3.11-bookworm
      options: --init
    steps:
      - uses: actions/checkout@v5
        with:
          path: main
          persist-credentials: false
      # The sample data is not ours to keep here. Name a repository that holds it in this variable.
      - if: vars.SHARED_DATA_REPOSITORY
        uses: actions/checkout@v5
        with:
          repository: ${{ vars.SHARED_DATA_REPOSITORY }}
          path: shared
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run
        working-directory: main
        env:
          SHARED_DATA: ${{ !vars.SHARED_DATA_REPOSITORY && 'none' || '' }}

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
