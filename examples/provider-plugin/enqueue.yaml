flow: enqueue
params:
  job: {type: string, default: rebuild the index}
steps:
  - id: push
    uses: queue.push
    with: &job
      file: jobs.db
      job: ${{ params.job }}
    idempotent: true # the queue ignores a key that it has seen
    retry: 3
    expect:
      - uses: queue.has
        with: *job
outputs:
  id: ${{ steps.push.output.id }}
