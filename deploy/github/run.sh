#!/usr/bin/env bash
# The main step of action.yml: runs Neo, writes the job's summary, and exits as `neo compare` does.
set -euo pipefail
neo=$NEO_HOME/bin/neo
folder=$NEO_HOME/report

refuse() {
    echo "$1" >&2
    exit 2
}

check() {
    [[ $NEO_SOURCE && $NEO_BASE && $NEO_NEW ]] || refuse "Give the inputs source, base and new, or the input store."
    local flags=(--base="$NEO_BASE" --new="$NEO_NEW" -o "$folder")
    if [[ $NEO_CONTROL ]]; then flags+=(--control="$NEO_CONTROL"); fi
    if [[ $NEO_METHODS ]]; then flags+=(--methods="$NEO_METHODS"); fi
    if [[ $NEO_FILL_FILE ]]; then flags+=(--fill-file="$NEO_FILL_FILE"); fi
    if [[ $NEO_POSTMAN_ENVIRONMENT ]]; then flags+=(--postman-environment="$NEO_POSTMAN_ENVIRONMENT"); fi
    while read -r line; do if [[ $line ]]; then flags+=(--header="$line"); fi; done <<<"${NEO_HEADERS//$'\r'/}"
    while read -r line; do if [[ $line ]]; then flags+=(--site="$line"); fi; done <<<"${NEO_SITES//$'\r'/}"
    if [[ $NEO_POOL ]]; then flags+=(--pool="$NEO_POOL"); fi
    if [[ $NEO_READY_PATH ]]; then flags+=(--ready-path="$NEO_READY_PATH"); fi
    if [[ $NEO_WAIT ]]; then flags+=(--wait="$NEO_WAIT"); fi
    case $NEO_VISITS in
        true) flags+=(--visits) ;;
        false | "") ;;
        *) refuse "The input visits must be true or false." ;;
    esac
    "$neo" check "${flags[@]}" -- "$NEO_SOURCE"
}

hourly() {
    [[ -z $NEO_SOURCE ]] || refuse "The inputs source and store are both set: give one of them."
    "$neo" compare --after "$NEO_HOME/last/delta.json" -o "$folder/delta.json" -- "$NEO_STORE" \
        || [[ -f $folder/delta.json ]] || exit 2
    "$neo" report "$folder/delta.json" -o "$folder" --exit-code
}

mkdir "$folder"
echo "folder=$folder" >>"$GITHUB_OUTPUT"

# Neo prints captured text, which the runner must not read as workflow commands.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
echo "::stop-commands::$resume"
code=0
(if [[ $NEO_STORE ]]; then hourly; else check; fi) 2>&1 || code=$?
echo "::$resume::"

if [[ -f $folder/summary.md ]]; then
    cat "$folder/summary.md"
else
    code=2
    echo "**Neo gave no verdict.** The log of the step says why."
fi >>"$GITHUB_STEP_SUMMARY"
echo "exit-code=$code" >>"$GITHUB_OUTPUT"
exit "$code"
