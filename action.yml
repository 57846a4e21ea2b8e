name: podsize
description: Shows how a pull request changes Kubernetes sizes, costs and fit.
inputs:
  paths:
    description: Files or folders with manifests, one on each line.
    default: .
  environments:
    description: The names or globs of the environments to check, one on each line. Without any, all.
    default: ""
  args:
    description: More arguments for podsize, one on each line.
    default: ""
  fail-on:
    description: What fails the job besides errors, one on each line. It takes warning and not-counted.
    default: ""
  base:
    description: The revision to compare with. Without one, the paths are planned as they are.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  fetch:
    description: Whether to download remote charts.
    default: "false"
  cache:
    description: Whether to keep the downloaded charts in the cache of GitHub Actions.
    # Anyone who can open a pull request can read that cache, and a chart may be private.
    default: ${{ github.event.repository.private }}
  comment:
    description: "Whether to keep a report of changes as a comment. Needs `pull-requests: write`."
    default: "false"
runs:
  using: composite
  # Inputs reach the scripts only as variables, so that no text of theirs is run.
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.13"
        update-environment: false

    - name: Install podsize
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # Outside GitHub's own tool cache, this Python does not find its library unaided.
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv "$RUNNER_TEMP/podsize"
        "$RUNNER_TEMP/podsize/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    # Jobs that check different things, as in a matrix, each get a comment and a cache.
    - id: subject
      name: Name what is checked
      shell: bash
      env:
        SUBJECT: ${{ inputs.paths }} | ${{ inputs.environments }} | ${{ inputs.args }}
      run: echo "key=podsize-$(git hash-object --stdin <<<"$SUBJECT")" >>"$GITHUB_OUTPUT"

    - id: restore
      name: Restore charts
      if: inputs.fetch == 'true' && inputs.cache == 'true'
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/podsize-cache/charts
        key: ${{ steps.subject.outputs.key }}-
        restore-keys: ${{ steps.subject.outputs.key }}-

    - id: run
      name: Run podsize
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PATHS: ${{ inputs.paths }}
        ENVIRONMENTS: ${{ inputs.environments }}
        ARGS: ${{ inputs.args }}
        FAIL_ON: ${{ inputs.fail-on }}
        BASE: ${{ inputs.base }}
        FETCH: ${{ inputs.fetch }}
        PULL_BASE: ${{ github.event.pull_request.base.sha }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        report="$RUNNER_TEMP/podsize.md"
        incomplete="**Not everything was checked.** The job's log says why."
        # However this ends, no earlier report is left standing.
        finish() {
          [ -s "$report" ] || echo "### podsize: could not run" >"$report"
          [ "$1" -le 1 ] || printf '\n%s\n' "$incomplete" >>"$report"
          cat "$report" >>"$GITHUB_STEP_SUMMARY"
        }
        : >"$report"
        trap 'finish $?' EXIT

        podsize=("$RUNNER_TEMP/podsize/bin/podsize" plan)
        if [ -n "$BASE" ]; then
          # The checkout merges the pull request into a commit that may be newer than the event's.
          parents=$(git cat-file commit HEAD | sed -n '1,/^$/s/^parent //p')
          if [ "$GITHUB_EVENT_NAME" = pull_request_target ] && [ "$BASE" = "$PULL_BASE" ] &&
            [[ "$(git rev-parse HEAD) $parents" != *"$PULL_HEAD"* ]]; then
            echo "::error title=podsize::The checkout lacks this pull request. Run on pull_request."
            exit 2
          fi
          if [ "$BASE" = "$PULL_BASE" ] && [ "${parents#*$'\n'}" = "$PULL_HEAD" ]; then
            BASE=${parents%%$'\n'*}
          fi
          if ! git cat-file -e -- "$BASE^{tree}" 2>/dev/null; then
            git -c http.lowSpeedLimit=1 -c http.lowSpeedTime=60 \
              fetch --quiet --no-tags --depth=1 origin -- "${BASE#origin/}"
            BASE=$(git rev-parse FETCH_HEAD)
          fi
          podsize=("${podsize[0]}" diff "--base=$BASE")
        fi
        if [ "$FETCH" = true ]; then
          export PODSIZE_CACHE_DIR="$RUNNER_TEMP/podsize-cache"
          podsize+=(--fetch)
        fi
        while IFS= read -r line; do
          [ -z "$line" ] || podsize+=("--env=$line")
        done <<<"$ENVIRONMENTS"
        while IFS= read -r line; do
          [ -z "$line" ] || podsize+=("--fail-on=$line")
        done <<<"$FAIL_ON"
        while IFS= read -r line; do
          [ -z "$line" ] || podsize+=("$line")
        done <<<"$ARGS"$'\n'"$PATHS"

        status=0
        "${podsize[@]}" -o markdown >"$report" || status=$?
        [ ! -s "$report" ] || "${podsize[@]}" -o github
        [ "$status" = 0 ] || exit "$status"

    # A cache cannot be changed, so it is named by its content.
    - id: charts
      name: Name the charts
      if: ${{ !cancelled() && steps.restore.outcome == 'success' }}
      shell: bash
      env:
        KEY: ${{ steps.subject.outputs.key }}
      run: |
        cd "$RUNNER_TEMP/podsize-cache/charts" 2>/dev/null || exit 0
        sums=$(find . -type f -exec cksum {} + | sort)
        [ -z "$sums" ] || echo "key=$KEY-$(git hash-object --stdin <<<"$sums")" >>"$GITHUB_OUTPUT"

    - name: Save charts
      if: >-
        !cancelled() && steps.charts.outputs.key
        && steps.charts.outputs.key != steps.restore.outputs.cache-matched-key
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/podsize-cache/charts
        key: ${{ steps.charts.outputs.key }}

    - name: Comment
      if: >-
        !cancelled() && steps.run.outcome != 'skipped'
        && inputs.comment == 'true' && github.event.pull_request
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        GH_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        KEY: ${{ steps.subject.outputs.key }}
      run: |
        [ -s "$RUNNER_TEMP/podsize.md" ] || exit 0
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$RUNNER_TEMP/podsize/bin/python" "$GITHUB_ACTION_PATH/scripts/comment.py" \
          "$NUMBER" "$KEY" <"$RUNNER_TEMP/podsize.md"
