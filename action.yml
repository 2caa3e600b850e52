name: ess
description: Say what a pull request or a push changes in a system specification, and what that puts back to owed.
inputs:
  path:
    description: The specification's folder or file.
    default: spec
  against:
    description: The git revision to compare with, which must be in the clone. By default the event decides.
    default: ""
  fail-on:
    description: Conditions that fail the step, one a line, such as breaking, widening, dropped or actor/*.
    default: ""
  acknowledgements:
    description: A file of acknowledged changes. It is read only if it exists.
    default: ""
runs:
  using: composite
  steps:
    # The runner's own Python may be too old, and the job's must stay as it is.
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/ess"
        "$RUNNER_TEMP/ess/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - shell: bash
      env:
        SPECIFICATION: ${{ inputs.path }}
        AGAINST: ${{ inputs.against }}
        FAIL_ON: ${{ inputs.fail-on }}
        ACKNOWLEDGEMENTS: ${{ inputs.acknowledgements }}
        EVENT: ${{ github.event_name }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        PULL_BRANCH: ${{ github.event.pull_request.base.ref }}
        PULL_BASE: ${{ github.event.pull_request.base.sha }}
        QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
        PUSHED_FROM: ${{ github.event.before }}
        PUSHED_TO: ${{ github.ref }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        # The checkout may lie in a folder of the workspace.
        folder=$SPECIFICATION
        until [ -d "$folder" ] && [ ! -L "$folder" ]; do folder=$(dirname -- "$folder"); done
        git() { command git -C "$folder" "$@"; }
        fail() { echo "::error title=ess::$1"; exit 1; }
        has() { git cat-file -e "$1^{commit}" 2>/dev/null; }
        is_shallow() { [ "$(git rev-parse --is-shallow-repository)" = true ]; }
        fetch() { git fetch --quiet --no-tags "$@" >&2; }
        commit() {
          if has "$1"; then :; elif is_shallow; then fetch --depth=1 origin "$1"; else fetch origin "$1"; fi
          has "$1" && against=$1
        }
        whole_history() { if is_shallow; then fetch --unshallow origin "$(git rev-parse HEAD)" || true; fi; }
        fork_from() {
          whole_history
          has "refs/remotes/origin/$1" || fetch origin "+refs/heads/$1:refs/remotes/origin/$1" || return
          against=origin/$1...
        }

        pull_request() {
          # The event's base can lag the branch that the merge commit was made on. Its first parent cannot.
          local parents
          read -ra parents <<< "$(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | tr '\n' ' ')"
          if [ "${parents[1]:-none}" = "$PULL_HEAD" ]; then commit "${parents[0]}"; return; fi
          whole_history
          git merge-base --is-ancestor "$PULL_HEAD" HEAD 2>/dev/null ||
            fail "The pull request's commits are not checked out, so its changes cannot be seen."
          fork_from "$PULL_BRANCH" || { commit "$PULL_BASE" && against=$PULL_BASE...; }
        }
        push() {
          local is_first=false
          if [[ $PUSHED_FROM =~ ^0*$ ]]; then is_first=true; fi
          if [ "$PUSHED_TO" = "refs/heads/$DEFAULT_BRANCH" ]; then
            if $is_first; then against=$(git hash-object -t tree /dev/null); else commit "$PUSHED_FROM"; fi
            return
          fi
          # After a rebase, the old tip lacks what the default branch has gained since.
          whole_history
          if ! $is_first && git merge-base --is-ancestor "$PUSHED_FROM" HEAD 2>/dev/null; then
            against=$PUSHED_FROM
          else
            fork_from "$DEFAULT_BRANCH"
          fi
        }

        against=$AGAINST
        if [ -z "$against" ]; then
          case $EVENT in
            pull_request*) pull_request ;;
            merge_group) commit "$QUEUE_BASE" ;;
            push) push ;;
            *) fork_from "$DEFAULT_BRANCH" ;;
          esac || fail "No revision to compare with: check out with fetch-depth 0, or set the input 'against'."
        fi

        options=("--against=$against" --allow-new)
        while read -r condition; do
          if [ -n "$condition" ]; then options+=("--fail-on=$condition"); fi
        done <<< "${FAIL_ON//$'\r'/}"
        if [ -f "$ACKNOWLEDGEMENTS" ]; then options+=("--acknowledgements=$ACKNOWLEDGEMENTS"); fi
        impact() { "$RUNNER_TEMP/ess/bin/ess" impact "${options[@]}" "$@" -- "$SPECIFICATION"; }
        impact --format markdown >> "$GITHUB_STEP_SUMMARY" || [ $? -eq 4 ]
        impact --format github
