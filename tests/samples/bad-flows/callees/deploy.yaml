flow: deploy
params:
  host: {type: string}
  tier: {enum: [staging, production], default: staging}
  replicas: {type: integer, minimum: 1, default: 1}
steps:
  - id: push
    run: ./push.sh ${{ params.host }}
    expect:
      - run: ./is-up.sh
outputs:
  url: https://${{ params.host }}
