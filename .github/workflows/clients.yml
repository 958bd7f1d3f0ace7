# Runs the newest release of each agent client, so that a change in one is noticed within a week.
name: Newest clients

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  list:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    outputs:
      clients: ${{ steps.list.outputs.clients }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: list
        run: |
          clients=$(jq --raw-input --null-input --compact-output '[inputs | split(" ")[0]]' \
            tests/helpers/clients/versions.txt)
          echo "clients=$clients" >>"$GITHUB_OUTPUT"

  newest:
    needs: list
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        client: ${{ fromJSON(needs.list.outputs.clients) }}
    # The tests need an init to reap orphans.
    container:
      image: python:3.11-bookworm
      options: --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: scripts/test-clients --latest "$CLIENT"
        env:
          CLIENT: ${{ matrix.client }}
