# Deploys to one host, asks a person, then deploys to the rest, two at a time.
flow: rollout
params:
  version: {type: string, minLength: 1}
  canary: {type: string, default: "http://127.0.0.1:8081"}
  hosts:
    type: array
    items: {type: string}
    default: ["http://127.0.0.1:8082", "http://127.0.0.1:8083", "http://127.0.0.1:8084"]
  unattended: {type: boolean, default: false}

steps:
  - id: canary
    call: ./deploy-host.yaml
    with:
      host: ${{ params.canary }}
      version: ${{ params.version }}

  - id: gate
    if: ${{ !params.unattended }}
    then:
      - id: approve
        human: >-
          The canary went from ${{ steps.canary.output.previous }} to ${{ params.version }}.
          Go on to ${{ len(params.hosts) }} more hosts?
        timeout: 4h

  # Once a host fails, those under way finish and no more start.
  - id: fleet
    foreach: ${{ params.hosts }}
    as: host
    parallel: 2
    do:
      - id: deploy
        call: ./deploy-host.yaml
        with:
          host: ${{ iter.host }}
          version: ${{ params.version }}

outputs:
  previous: ${{ steps.canary.output.previous }}
  rounds: ${{ steps.fleet.output }}
