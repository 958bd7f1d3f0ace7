# Builds an archive, asks a person, and uploads it once, whatever fails on the way.
# The registry is any server that takes a PUT and serves the same path back.
flow: release
params:
  version: {type: string, pattern: '^[0-9]+\.[0-9]+\.[0-9]+$'}
  source: {type: string, default: src}
  registry: {type: string, default: "http://127.0.0.1:8080"}

steps:
  - id: names
    let:
      archive: dist/app-${{ params.version }}.tar.gz
      url: ${{ params.registry }}/app-${{ params.version }}.tar.gz

  - id: build
    run: |
      mkdir -p dist
      tar -czf ${{ vars.archive }} -C ${{ params.source }} .
    idempotent: true
    expect:
      - file: ${{ vars.archive }}
      - run: tar -tzf ${{ vars.archive }}

  - id: contents
    run: tar -tzf ${{ vars.archive }}
    effect: readonly
    expect:
      - ${{ !contains(steps.contents.output.stdout, '.env') }}

  # "no" fails the flow, and silence aborts it.
  - id: approve
    human: Publish version ${{ params.version }} to ${{ params.registry }}?
    show: ["${{ steps.contents.output.stdout }}"]
    timeout: 2d

  - id: publish
    # The header goes through a pipe, so the token is not in the list of processes.
    run: |
      echo "Authorization: Bearer $TOKEN" |
        curl --fail --silent --show-error --header @- --upload-file ${{ vars.archive }} ${{ vars.url }}
    env:
      TOKEN: ${{ secrets.REGISTRY_TOKEN }}
    timeout: 5m
    retry: 3
    # An upload that seemed to fail may have arrived, so look before sending it again.
    done_if:
      - http: ${{ vars.url }}
    expect:
      - id: listed
        http: ${{ vars.url }}
        within: 60s
      - id: intact
        run: curl --fail --silent ${{ vars.url }} | cmp - ${{ vars.archive }}

outputs:
  url: ${{ vars.url }}
