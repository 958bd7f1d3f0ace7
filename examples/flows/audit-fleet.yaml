# Audits each folder of transcripts in a round of its own, and merges the rates. Under
# `run --cluster` the rounds spread over workers, which must all see the folders and `results`.
flow: audit-fleet
params:
  folders: # none inside another, or its transcripts count twice
    type: array
    items: {type: string, minLength: 1}
    minItems: 1
    uniqueItems: true
  results: {type: string, minLength: 1, default: fleet}

steps:
  - id: place
    let:
      out: ${{ concat(params.results, '/', env.runId) }}

  - id: each
    foreach: ${{ params.folders }}
    as: folder
    parallel: 16
    do:
      # `stats` exits 2 if it cannot read a transcript, and so fails the round.
      - id: count
        run: |
          mkdir -p -- "$OUT/parts"
          part="$OUT/parts/$(printf %s "$FOLDER" | sha256sum | cut -c 1-16).json"
          stepcheck stats --json --jobs 1 --output="$part" -- "$FOLDER"
          printf %s "$part"
        env:
          OUT: ${{ vars.out }}
          FOLDER: ${{ iter.folder }}
        idempotent: true
        expect:
          - id: has-transcripts
            run: >-
              grep -q '^  "transcripts": [1-9]' -- "${{ steps.count.output.stdout }}"

  - id: merge
    run: stepcheck stats --json --output="$OUT/stats.json" --merge -- "$OUT"/parts/*.json
    env:
      OUT: ${{ vars.out }}
    idempotent: true
    expect:
      - id: one-part-for-each-folder
        run: test "$(ls -- "${{ vars.out }}/parts" | wc -l)" -eq ${{ len(params.folders) }}
      - id: nothing-unread
        file: ${{ vars.out }}/stats.json
        contains: '"errors": []'

outputs:
  stats: ${{ concat(vars.out, '/stats.json') }}
