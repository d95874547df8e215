#!/usr/bin/env bash
# Mirrors the sign-ups and checkouts of a FastAPI bookshop into the sandbox, and reports what its next build breaks.
#
#   PATH=$PWD/.venv/bin:$PATH examples/sandbox/run.sh [FOLDER]
#
# Needs neo and its python on PATH, curl, openssl, redis-server and PostgreSQL.
# Uses seven ports of loopback, from FIRST_PORT (default 18420) up.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
for programs in /usr/lib/postgresql/*/bin; do PATH=$PATH:$programs; done
for program in neo python curl openssl redis-server initdb postgres pg_isready; do
    command -v $program >/dev/null || { echo "$program is not on PATH: see the head of $0" >&2; exit 2; }
done
mkdir -p "${1:-neo-bookshop}" && cd "${1:-neo-bookshop}"

port=${FIRST_PORT:-18420}
database=$port cache=$((port + 1)) payments=$((port + 2)) mail=$((port + 3))
build_n=$((port + 4)) build_next=$((port + 5)) entry=$((port + 6))

if [ ! -x venv/bin/neo-agent ]; then
    echo "Installing the bookshop's requirements and the agent"
    python -m venv venv
    venv/bin/pip install --quiet --disable-pip-version-check -r "$here/requirements.txt" "$here/../../agent"
fi

# N+1 has three mistakes, and none of them shows in a reply.
rm -rf next spool store && mkdir next && cp -r "$here/bookshop" next/
sed -i -e 's/total=total/total=goods/' \
    -e 's/form.model_dump()/form.model_dump(exclude={"notes"})/' \
    -e '/send_mail, customer, "Welcome"/d' next/bookshop/app.py

data=$(mktemp -d) started=()
trap 'kill "${started[@]}" 2>/dev/null || true; wait; rm -rf "$data"' EXIT
start() {  # NAME COMMAND...
    "${@:2}" >"$1.log" 2>&1 &
    started+=($!)
}
wait_for() {  # NAME COMMAND...
    for _ in {1..120}; do "${@:2}" >/dev/null 2>&1 && return || sleep 1; done
    cat "$1.log" >&2
    exit 2
}

as_owner=()
if [ "$(id -u)" = 0 ]; then  # PostgreSQL refuses to run as root.
    as_owner=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
    chown nobody "$data"
fi
env -C "$data" "${as_owner[@]}" initdb --no-sync -U shop -A trust -E UTF8 "$data" >/dev/null
start postgresql env -C "$data" "${as_owner[@]}" postgres -D "$data" -h 127.0.0.1 -p $database -k "" -F
start redis redis-server --bind 127.0.0.1 --port $cache --save ""
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=pay -addext subjectAltName=IP:127.0.0.1 \
    -keyout key.pem -out cert.pem 2>/dev/null
: >charges >mails
start payments python "$here/services.py" payments $payments charges cert.pem key.pem
start mail python "$here/services.py" mail $mail mails
wait_for postgresql pg_isready -h 127.0.0.1 -p $database -U shop -d postgres

# Both builds get the very same settings.
unset "${!MIRROR_@}"
MIRROR_SECRET=$(openssl rand -hex 32)
export MIRROR_SECRET PYTHONDONTWRITEBYTECODE=1 DATABASE_URL=postgresql+asyncpg://shop@127.0.0.1:$database/postgres \
    REDIS_URL=redis://127.0.0.1:$cache PAY_URL=https://127.0.0.1:$payments PAY_CA=$PWD/cert.pem SMTP_PORT=$mail
PYTHONPATH=$here venv/bin/python -m bookshop.models

echo "Starting both builds and the entry"
server=(venv/bin/uvicorn bookshop.app:app --workers 2 --timeout-worker-healthcheck 60)
start n venv/bin/neo-agent record -- "${server[@]}" --app-dir "$here" --port $build_n
production=$!
start next venv/bin/neo-agent sandbox -- "${server[@]}" --app-dir next --port $build_next
start entry env MIRROR_ENABLED=true MIRROR_MODE=sandbox MIRROR_METHODS=GET,POST,PUT MIRROR_PERCENTAGE=100 \
    MIRROR_POOL=bookshop MIRROR_TARGET_HOSTNAME=127.0.0.1:$build_next MIRROR_SPOOL_DIR="$PWD/spool" \
    MIRROR_RESPONSE_DISPATCH_PATH="$PWD/store" \
    neo proxy --listen 127.0.0.1:$entry --upstream http://127.0.0.1:$build_n
entry_process=$!
wait_for n curl --fail http://127.0.0.1:$build_n/books
wait_for next curl --fail http://127.0.0.1:$build_next/.neo/agent
wait_for entry curl -X OPTIONS http://127.0.0.1:$entry/

venv/bin/python "$here/shoppers.py" http://127.0.0.1:$entry 4 1

# SIGTERM flushes. The entry goes first, because it waits for its copies.
kill $entry_process && wait $entry_process
kill $production && wait $production || true
echo "Four shoppers signed up and ordered. The services got $(wc -l <charges) charges and $(wc -l <mails) mails."

neo compare store --all -o delta.json || [ $? = 1 ]
neo report delta.json -o report
