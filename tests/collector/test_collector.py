import gzip
import http.client
import json
import socket
import subprocess
import uuid
from pathlib import Path
from typing import NamedTuple

import msgspec
import pytest

from neo.collector.routes import MAX_CONCURRENT_REQUESTS
from neo.fleet import Member
from neo.http.target import parse_target
from neo.loss import Loss, RequestCount
from neo.masking import Masker
from neo.record import Request
from neo.rules.mask import MaskRules, PersonPlace
from neo.secret import MaskKey
from neo.storage import Spool, StoreConfigError, open_store, read_places, read_request_counts
from neo.storage.lines import compress
from tests.storage.contents import a_line, files_in, losses_in, records_in, run
from tests.support.processes import NEO, Process, free_port, is_listening, processes, wait_until
from tests.support.programs import program
from tests.support.records import START, a_record, a_response, an_id

TOKEN = {"MIRROR_COLLECTOR_TOKEN": "the-token"}
AUTHORIZED = {"Authorization": "Bearer the-token"}


class Collector(NamedTuple):
    process: Process
    port: int
    store: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def ask(self, method, path, body=None, headers=AUTHORIZED):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body.encode() if isinstance(body, str) else body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def begin_post(self, length):
        client = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        head = f"POST /BASE HTTP/1.1\r\nHost: c\r\nAuthorization: Bearer the-token\r\nContent-Length: {length}\r\n"
        client.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
        assert client.recv(25) == b"HTTP/1.1 100 Continue\r\n\r\n"
        return client

    def records(self, pool):
        return [record for record in records_in(self.store) if record.pool == pool]


def start_collector(start, store, *flags, port=None, env=TOKEN):
    port = port or free_port()
    return Collector(start([*NEO, "collector", store, "--listen", f":{port}", *flags], port, env), port, store)


@pytest.fixture(scope="module")
def collector(tmp_path_factory):
    with processes() as start:
        yield start_collector(start, tmp_path_factory.mktemp("collector") / "store")


@pytest.fixture
def pool():
    return f"pool-{uuid.uuid4().hex[:8]}"


@pytest.mark.parametrize(
    ("path", "encoding", "encode"),
    [("/BASE", "identity", bytes), ("/new", "gzip", gzip.compress), ("/Control/", "zstd", compress)],
)
def test_a_batch_is_masked_and_stored_by_the_time_of_the_answer(collector, pool, path, encoding, encode):
    request = {"method": "GET", "url": "/?password=hunter2", "headers": {"Authorization": "Bearer hunter2"}}
    batch = "".join(a_line(n, pool=pool, side=None, request=request, mask_key="claimed") for n in range(3))

    answer = collector.ask("POST", path, encode(batch.encode()), AUTHORIZED | {"Content-Encoding": encoding})

    assert answer == (200, '{"stored": 3}')
    assert [record.side for record in collector.records(pool)] == [path.strip("/").upper()] * 3
    assert "hunter2" not in repr(collector.records(pool))


def test_a_batch_sent_twice_counts_once_and_external_ids_pair_across_a_minute(collector, pool):
    for path, second in [("/BASE", "17:59"), ("/NEW", "18:00"), ("/NEW", "18:00")]:
        line = a_line(id=f"{pool}-1", pool=pool, side=None, started_at=f"2026-01-05T10:{second}")
        assert collector.ask("POST", path, line)[0] == 200

    base, new = collector.records(pool)
    assert (base.id, base.side, new.side) == (new.id, "BASE", "NEW")


@pytest.mark.parametrize("given", [None, "Bearer wrong", "Bearer ", "Basic the-token", "Bearer é"])
def test_a_wrong_token_gets_401_everywhere_but_at_the_health_check(collector, pool, given):
    headers = {"Authorization": given} if given else {}

    assert collector.ask("POST", "/BASE", a_line(pool=pool), headers)[0] == 401
    assert collector.ask("GET", "/FLEET/shop/lease.json", None, headers)[0] == 401
    assert collector.ask("GET", "/healthz", None, headers)[0] == 200
    assert collector.records(pool) == []


@pytest.mark.parametrize("bad", ["{hunter2\n", a_line(side="NEW"), a_line(pool="../../out"), a_line(pool="/tmp")])
def test_a_bad_record_gets_400_with_its_line_and_none_of_its_batch_is_stored(collector, pool, bad):
    status, answer = collector.ask("POST", "/BASE", a_line(pool=pool) + bad)

    assert (status, json.loads(answer)["line"]) == (400, 2)
    assert collector.records(pool) == []
    assert [path.name for path in collector.store.parent.iterdir()] == ["store"]


def test_a_large_batch_gets_413_and_a_body_that_cannot_be_read_4xx(collector):
    assert collector.ask("POST", "/BASE", compress(b" " * 65 * 1024 * 1024))[0] == 413
    assert collector.ask("POST", "/BASE", b"\n" * 100_001)[0] == 413
    assert collector.ask("POST", "/BASE", "".join(a_line(n * 60_000) for n in range(2001)))[0] == 413
    with collector.begin_post(10**9) as client:
        assert client.recv(12) == b"HTTP/1.1 413"
    assert collector.ask("POST", "/BASE", gzip.compress(a_line().encode())[:-3])[0] == 400
    assert collector.ask("POST", "/BASE", b"x", AUTHORIZED | {"Content-Encoding": "br"})[0] == 415


def test_overload_gets_503_while_leases_are_still_relayed(collector):
    clients = [collector.begin_post(100) for _ in range(MAX_CONCURRENT_REQUESTS)]
    try:
        wait_until(lambda: collector.ask("POST", "/BASE", "")[0] == 503)
        assert collector.ask("GET", "/FLEET/shop/lease.json")[0] == 204
    finally:
        for client in clients:
            client.close()
    wait_until(lambda: collector.ask("POST", "/BASE", "")[0] == 200)


def test_no_record_is_served_and_no_lease_can_be_written(collector, pool):
    collector.ask("POST", "/BASE", a_line(pool=pool))
    key = next(key for key in files_in(collector.store) if pool in key)

    for path in (
        "/",
        "/BASE",
        f"/{key}",
        f"/FLEET/../{key}",
        "/FLEET/..%2FBASE/lease.json",
        "/FLEET/%252E%252E/lease.json",
    ):
        assert collector.ask("GET", path)[0] in (400, 404, 405)
    assert collector.ask("PUT", "/FLEET/shop/lease.json", "{}")[0] == 405
    assert "only takes records" in run("export", collector.url, env=TOKEN).stderr


def test_a_malformed_request_is_not_quoted_in_the_log(collector):
    with socket.create_connection(("127.0.0.1", collector.port), timeout=60) as client:
        client.sendall(b"POST /BASE HTTP/1.1\r\nAuthorization : Bearer hunter2\r\n\r\n")
        assert b" 400 " in client.recv(100)

    wait_until(lambda: "a request failed with" in collector.process.log)
    assert "hunter2" not in collector.process.log


def test_a_spool_retries_until_the_collector_and_its_store_are_there(start, tmp_path):
    masker = Masker(MaskRules(), MaskKey.from_secret(None))
    request = Request(method="GET", url="http://shop.test/?token=abc", headers=[("Cookie", "session=abc")])
    response = a_response({"email": "a@shop.test", "pin": 1234})
    records = [masker.mask(a_record(id=an_id(n), request=request, response=response, exchange="e")) for n in range(50)]
    port = free_port()
    spool = Spool(tmp_path / "spool", f"http://127.0.0.1:{port}/BASE", 10**8, TOKEN)
    try:
        for record in records:
            spool.add(record)
        spool.add_loss(Loss(minute=START, pool="my shop", host="a", cause="breaker_open", count=3))
        wait_until(lambda: "refused" in (spool.counts().store_error or ""))
        (tmp_path / "store").mkdir()
        (tmp_path / "store" / "BASE").touch()
        start_collector(start, tmp_path / "store", port=port)
        wait_until(lambda: "503" in (spool.counts().store_error or ""))
        (tmp_path / "store" / "BASE").unlink()
    finally:
        assert spool.close(60)

    assert records_in(tmp_path / "store") == records, "what a proxy masked passes unchanged, under its own key"
    assert losses_in(tmp_path / "store") == {"breaker_open": 3}


def test_what_the_collector_will_never_take_is_counted_and_blocks_nothing(collector, pool, tmp_path):
    spool = Spool(tmp_path, collector.url, 10**8, TOKEN)
    spool.add(msgspec.structs.replace(a_record(pool=pool), format=2))
    spool.add(a_record("NEW", pool=pool))

    assert spool.close(60)
    assert [record.side for record in collector.records(pool)] == ["NEW"]
    assert losses_in(collector.store) == {"store_refused": 1}


def test_request_counts_are_relayed(collector, pool, tmp_path):
    counts = [RequestCount(minute=START, pool=pool, method="POST", outcome="method", count=3)]
    spool = Spool(tmp_path, collector.url, 10**8, TOKEN)
    spool.add_request_counts(counts)

    assert spool.close(60)
    assert [one for one in read_request_counts(open_store(collector.store), None, None) if one.pool == pool] == counts


def test_learned_places_are_relayed(collector, tmp_path):
    place = PersonPlace("name", "a.relayed")
    spool = Spool(tmp_path, collector.url, 10**8, TOKEN)
    spool.set_places([place])

    assert spool.close(60)
    assert place in read_places(open_store(collector.store))


def test_the_path_of_dropped_copies_is_masked_again(collector, pool, tmp_path):
    count = RequestCount(minute=START, pool=pool, method="GET", outcome="dropped", count=3, path="/u/ann@example.com")
    spool = Spool(tmp_path, collector.url, 10**8, TOKEN)
    spool.add_request_counts([count])

    assert spool.close(60)
    stored = read_request_counts(open_store(collector.store), None, None)
    assert [one.path for one in stored if one.pool == pool] == ["/u/{email}"]


def test_heartbeats_and_leases_are_relayed(collector, monkeypatch):
    monkeypatch.setattr("neo.fleet.member._LEASE_POLL_SECONDS", 0.05)
    upstream, target = parse_target(collector.url), parse_target("127.0.0.1:1")
    member = Member(collector.url, "my shop", "a/b", upstream=upstream, targets=[target], percentage=5, environ=TOKEN)
    try:
        wait_until(lambda: run("fleet", "pick", collector.store, "--pool", "my shop").exit_code == 0)
        assert wait_until(member.assignment).targets == (target,)
        run("fleet", "stop", collector.store)
        wait_until(lambda: member.assignment() is None)
    finally:
        member.close()


def test_without_a_token_it_refuses_web_pages_and_sigterm_finishes_a_batch_under_way(start, tmp_path):
    collector = start_collector(start, tmp_path, env={})
    assert collector.ask("POST", "/BASE", a_line(), {"Origin": "http://page.test"})[0] == 403
    batch = a_line().encode()
    with collector.begin_post(len(batch)) as client:
        collector.process.terminate()
        wait_until(lambda: not is_listening(collector.port))
        client.sendall(batch)
        assert client.recv(12) == b"HTTP/1.1 200"

    assert collector.process.wait(60) == 0
    assert len(records_in(tmp_path)) == 1


def test_tls_is_verified_and_a_wrong_token_is_a_wrong_setting(start, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    arguments = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=c -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([program("openssl"), *arguments.split(), "-keyout", key, "-out", certificate], check=True)
    collector = start_collector(start, tmp_path / "store", "--tls-cert", certificate, "--tls-key", key)
    url, trust = f"https://127.0.0.1:{collector.port}", {"MIRROR_CA_FILE": str(certificate)}

    with pytest.raises(StoreConfigError, match="certificate was refused"):
        open_store(url, TOKEN).check(write=True)
    with pytest.raises(StoreConfigError, match="check MIRROR_COLLECTOR_TOKEN"):
        open_store(url, trust).check(write=True)
    assert run("import", "-", url, input=a_line(id="foreign"), env=TOKEN | trust).exit_code == 0
    assert len(records_in(collector.store)) == 1


def test_beyond_loopback_it_needs_a_token(tmp_path, monkeypatch):
    monkeypatch.setattr("neo.collector.server._serve", lambda *_: pytest.fail("it was about to listen"))

    result = run("collector", tmp_path, "--listen", "0.0.0.0:8300")

    assert result.exit_code == 2
    assert "set MIRROR_COLLECTOR_TOKEN" in result.stderr


def test_a_wrong_start_exits_2_with_its_cause(collector, tmp_path):
    (tmp_path / "file").write_text("text")
    causes = {
        "address already in use": [tmp_path],
        "is a file, not a folder": [tmp_path / "file"],
        "give a PEM certificate": [tmp_path, "--tls-cert", tmp_path / "file"],
        "--tls-key needs --tls-cert": [tmp_path, "--tls-key", tmp_path / "file"],
    }
    for cause, arguments in causes.items():
        result = run("collector", *arguments, "--listen", f":{collector.port}")
        assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
