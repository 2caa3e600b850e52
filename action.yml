name: ess
description: Say what a pull request changes in a system specification, and what that puts back to owed.
inputs:
  path:
    description: The specification's folder or file.
    default: spec
  against:
    description: The git revision to compare with. It must be in the clone.
    default: ${{ github.event.pull_request.base.sha }}
  fail-on:
    description: Conditions that fail the step, one a line, such as breaking, widening, dropped or actor/*.
    default: ""
  acknowledgements:
    description: A file of acknowledged changes. It is read only if it exists.
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/ess"
        "$RUNNER_TEMP/ess/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - shell: bash
      env:
        SPECIFICATION: ${{ inputs.path }}
        AGAINST: ${{ inputs.against }}
        FAIL_ON: ${{ inputs.fail-on }}
        ACKNOWLEDGEMENTS: ${{ inputs.acknowledgements }}
      run: |
        gate=()
        while read -r condition; do
          if [ -n "$condition" ]; then gate+=("--fail-on=$condition"); fi
        done <<< "$FAIL_ON"
        if [ -f "$ACKNOWLEDGEMENTS" ]; then gate+=("--acknowledgements=$ACKNOWLEDGEMENTS"); fi
        impact() { "$RUNNER_TEMP/ess/bin/ess" impact "--against=$AGAINST" "${gate[@]}" "$@" -- "$SPECIFICATION"; }
        impact --format markdown >> "$GITHUB_STEP_SUMMARY" || [ $? -eq 4 ]
        impact --format github
