# Moves one host to a version. The host answers `GET /health`, and `GET` and `PUT /version`
# with a body such as {"version": "1.4.0"}.
flow: deploy-host
params:
  host: {type: string}
  version: {type: string, minLength: 1}

steps:
  - id: current
    http: ${{ params.host }}/version
    retry: 3
    outputs:
      version: ${{ steps.current.output.json.version }}

  - id: if_behind
    if: ${{ steps.current.output.version != params.version }}
    then:
      - id: switch
        http:
          url: ${{ params.host }}/version
          method: PUT
          headers:
            Authorization: Bearer ${{ secrets.DEPLOY_TOKEN }}
          json:
            version: ${{ params.version }}
        idempotent: true
        retry: 3
        timeout: 30s
        expect:
          - http: ${{ params.host }}/version
            contains: '"${{ params.version }}"'
            within: 60s

  - id: healthy
    assert:
      - http: ${{ params.host }}/health
        within: 60s
        every: 2s

outputs:
  previous:
    from: ${{ steps.current.output.version }}
    schema: {type: string}
