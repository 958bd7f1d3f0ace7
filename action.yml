name: stepcheck
description: Reviews a pull request, or audits transcripts, by what an AI agent's own record shows
branding:
  icon: check-square
  color: green

inputs:
  paths:
    description: >-
      Transcripts to audit, folders of them or glob patterns, one a line;
      with none, the pull request is reviewed
    default: ""
  transcripts:
    description: Where the review looks for sessions, written as for `paths`
    default: ""
  fail-on:
    description: What fails the step, as for `stepcheck audit --fail-on`; by default any flag
    default: ""
  sarif:
    description: A file to write the report to as SARIF; by default none
    default: ""
  python:
    description: The Python, 3.11 or later, that makes stepcheck's private environment
    default: python3

outputs:
  status:
    description: 0 if nothing fails the step, 1 if a finding does, 2 if an input is unreadable
    value: ${{ steps.audit.outputs.status }}

# An input may hold anything, so it reaches the shell only as a variable.
runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        INPUT_PYTHON: ${{ inputs.python }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/install"
    - id: audit
      shell: bash
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_TRANSCRIPTS: ${{ inputs.transcripts }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_SARIF: ${{ inputs.sarif }}
        SETTINGS_COMMIT: ${{ github.event.pull_request.base.sha || github.sha }}
        BASE_COMMIT: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        HEAD_COMMIT: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/audit"
