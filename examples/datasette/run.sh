#!/usr/bin/env bash
# Mirrors Datasette 0.64.8 to 0.65.7 through Neo, with MinIO as the store, and reports what changed.
#
#   PATH=$PWD/.venv/bin:$PATH examples/datasette/run.sh [FOLDER]
#
# Needs neo and its python on PATH, curl, and minio (conda-forge's minio-server).
# Uses six ports of loopback, from FIRST_PORT (default 18400) up.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
for program in neo python curl minio; do
    command -v $program >/dev/null || { echo "$program is not on PATH: see the head of $0" >&2; exit 2; }
done
mkdir -p "${1:-neo-datasette}" && cd "${1:-neo-datasette}"

port=${FIRST_PORT:-18400}
s3=$port build_n=$((port + 1)) control=$((port + 2)) build_next=$((port + 3)) recorder=$((port + 4)) entry=$((port + 5))

for version in 0.64.8 0.65.7; do
    [ -x $version/bin/datasette ] && continue
    echo "Installing Datasette $version"
    python -m venv $version
    $version/bin/pip install --quiet "datasette==$version" "setuptools<81"
done
[ -f shop.db ] || python "$here/shop.py" database shop.db

started=()
trap 'kill "${started[@]}" 2>/dev/null || true; wait' EXIT
serve() {  # PORT COMMAND...
    "${@:2}" >"$1.log" 2>&1 &
    started+=($!)
    curl --silent --output /dev/null --retry 60 --retry-delay 1 --retry-connrefused -X POST "http://127.0.0.1:$1/" ||
        { cat "$1.log" >&2; exit 2; }
}

unset "${!MIRROR_@}" "${!AWS_@}"
export AWS_ACCESS_KEY_ID=example AWS_SECRET_ACCESS_KEY=example-secret AWS_DEFAULT_REGION=us-east-1 \
    AWS_ENDPOINT_URL=http://127.0.0.1:$s3 AWS_EC2_METADATA_DISABLED=true
rm -rf minio spool
serve $s3 env MINIO_ROOT_USER=$AWS_ACCESS_KEY_ID MINIO_ROOT_PASSWORD=$AWS_SECRET_ACCESS_KEY MINIO_UPDATE=off \
    MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off minio server minio --address 127.0.0.1:$s3
python -c 'import boto3; boto3.client("s3").create_bucket(Bucket="mirror")'

# Datasette cuts facets and counts short when a query is slow, which on a busy machine is a difference of its own.
# It counts the tables of an immutable file once, with no such limit.
unhurried=(--immutable shop.db --setting sql_time_limit_ms 20000 --setting facet_time_limit_ms 20000
    --setting facet_suggest_time_limit_ms 20000)
serve $build_n 0.64.8/bin/datasette --port $build_n "${unhurried[@]}"
serve $control 0.64.8/bin/datasette --port $control "${unhurried[@]}"
serve $build_next 0.65.7/bin/datasette --port $build_next "${unhurried[@]}"

MIRROR_SECRET=$(python -c 'import secrets; print(secrets.token_hex(32))')
export MIRROR_SECRET MIRROR_ENABLED=true MIRROR_POOL=datasette MIRROR_SPOOL_DIR=$PWD/spool \
    MIRROR_RESPONSE_DISPATCH_PATH=s3://mirror/datasette
serve $recorder env MIRROR_HOST=test-1 MIRROR_BUILD=0.65.7 \
    neo proxy --listen 127.0.0.1:$recorder --upstream http://127.0.0.1:$build_next
recorder_process=$!
serve $entry env MIRROR_HOST=web-1 MIRROR_BUILD=0.64.8 MIRROR_PERCENTAGE=100 \
    MIRROR_TARGET_HOSTNAME=127.0.0.1:$recorder MIRROR_CONTROL_HOSTNAME=127.0.0.1:$control \
    neo proxy --listen 127.0.0.1:$entry --upstream http://127.0.0.1:$build_n
entry_process=$!

python "$here/shop.py" visit http://127.0.0.1:$entry

# SIGTERM flushes. The entry goes first, because it waits for its copies.
for process in $entry_process $recorder_process; do kill $process && wait $process; done

neo compare s3://mirror/datasette --all -o delta.json || [ $? = 1 ]
neo report delta.json -o report
