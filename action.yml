name: podsize
description: Shows how a pull request changes Kubernetes sizes, costs and fit.
inputs:
  paths:
    description: Files or folders with manifests, one on each line.
    default: .
  args:
    description: More arguments for podsize, one on each line.
    default: ""
  base:
    description: The revision to compare with. Without one, the paths are planned as they are.
    default: ${{ github.event.pull_request.base.sha }}
  comment:
    description: "Whether to keep the report as a comment. Needs `pull-requests: write`."
    default: "false"
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install podsize
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/podsize"
        "$RUNNER_TEMP/podsize/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - name: Run podsize
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        ARGS: ${{ inputs.args }}
        BASE: ${{ inputs.base }}
      run: |
        podsize=("$RUNNER_TEMP/podsize/bin/podsize" plan)
        if [ -n "$BASE" ]; then
          git cat-file -e "$BASE^{tree}" 2>/dev/null || git fetch --quiet --depth=1 origin -- "$BASE"
          podsize=("${podsize[0]}" diff --base "$BASE")
        fi
        while IFS= read -r line; do
          [ -z "$line" ] || podsize+=("$line")
        done <<<"$ARGS"$'\n'"$PATHS"
        "${podsize[@]}" -o markdown >"$RUNNER_TEMP/podsize.md" || [ $? = 1 ]
        cat "$RUNNER_TEMP/podsize.md" >>"$GITHUB_STEP_SUMMARY"
        "${podsize[@]}" -o github
    - name: Comment
      if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request }}
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.pull_request.number }}
      run: |
        [ -s "$RUNNER_TEMP/podsize.md" ] || exit 0
        comments="repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments"
        ours='.[] | select(.user.type == "Bot" and (.body | startswith("### podsize"))) | .url'
        earlier=$(gh api --paginate "$comments" --jq "$ours" | tail -n 1)
        method=POST
        [ -z "$earlier" ] || method=PATCH
        gh api --silent --method "$method" "${earlier:-$comments}" --field "body=@$RUNNER_TEMP/podsize.md"
