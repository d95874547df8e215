"""Whatever fails on the mirror's side, with real processes under load, no production request fails."""

import contextlib
import random
import signal
import socket
import struct
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.batch.stores import compared
from tests.proxy.origin import answer_ok
from tests.proxy.running import Load, connect, is_alive, losses, patched_neo, records
from tests.support.processes import free_port, wait_until
from tests.support.s3 import s3_client, start_minio

ENDLESS = b"HTTP/1.1 200 OK\r\n\r\n"
# No test asks a real resolver: this one knows no names, and takes its time over one.
WITHOUT_DNS = patched_neo("""
    import socket, time
    resolve = socket.getaddrinfo
    def getaddrinfo(host, *arguments, **options):
        if host == "127.0.0.1":
            return resolve(host, *arguments, **options)
        time.sleep(600 if host == "hangs.invalid" else 0)
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    socket.getaddrinfo = getaddrinfo
""")


def trickle(seen):
    seen.send(ENDLESS)
    while True:
        seen.send(b"x")
        time.sleep(0.05)


def flood(first, again):
    def script(seen):
        seen.send(first)
        while True:
            seen.send(again)

    return script


TARGETS = {
    "refuses": ("127.0.0.1:1", "refused"),
    "has no address": ("unknown.invalid", "dns"),
    "has a hung resolver": ("hangs.invalid", "timeout"),
    "hangs": (lambda seen: seen.hang(), "timeout"),
    "trickles": (trickle, "timeout"),
    "resets": (lambda seen: seen.reset(), "reset"),
    "stops midway": (lambda seen: seen.send(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nab"), "reset"),
    "sends garbage": (lambda seen: seen.send(b"\x00\xffann@example.com"), "protocol"),
    "sends an endless head": (flood(b"HTTP/1.1 200 OK\r\n", b"X: y\r\n" * 9999), "protocol"),
    "sends an endless body": (flood(ENDLESS, b"x" * 65536), "protocol"),
}


@pytest.mark.parametrize(("target", "failure"), TARGETS.values(), ids=TARGETS)
def test_a_failing_target_is_evidence_and_then_is_spared(proxy, origin, target, failure):
    target = origin(target).url if callable(target) else target.replace(":1", f":{free_port()}")
    rules = f"[mirror]\ntimeout = {0.3 if failure == 'timeout' else 60}\nmax_in_flight = 12"
    entry = proxy(origin().url, target_hostname=target, rules=rules, program=WITHOUT_DNS).ready()
    in_flight = []
    with Load(entry.port) as load:
        wait_until(
            lambda: in_flight.append((m := entry.metrics())["copies_in_flight"]) or m["copies_dropped:breaker_open"]
        )
    metrics = entry.settled()
    assert load.failures == []
    assert max(in_flight) <= 12
    assert entry.peak_megabytes() < 300
    entry.stop()
    outcomes = Counter((record.side, record.failure) for record in records(entry.store))
    assert outcomes == {("BASE", None): metrics["copies_sent"], ("NEW", failure): metrics["copies_sent"]}
    assert metrics["copies_sent"] + losses(entry.store).total() == len(load.answered)
    assert "ann@example.com" not in entry.process.log


def test_a_hung_target_never_delays_production_and_is_mirrored_again_once_it_answers(proxy, origin):
    new = origin(lambda seen: seen.hang())
    entry = proxy(origin().url, target_hostname=new.url, rules="mirror.timeout = 600").ready()
    assert [entry.get().status for _ in range(30)] == [200] * 30
    wait_until(lambda: len(new.seen) == 30)
    assert entry.metrics()["copies_in_flight"] == 30
    new.script = answer_ok
    for seen in new.seen:
        seen.socket.shutdown(2)
    entry.wait_for_log("keeps failing")
    with Load(entry.port, clients=1):
        entry.wait_for_log("answers again")
        wait_until(lambda: len(new.seen) > 50)


def stored_paths(store):
    return Counter((record.side, "/" + record.request.url.split("/", 3)[3]) for record in records(store))


def pairs_of(paths):
    return Counter((side, path) for path in paths for side in ("BASE", "NEW"))


def test_every_record_arrives_once_after_the_store_was_down_and_then_slow(proxy, origin, start, tmp_path, monkeypatch):
    port = free_port()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    minio = start_minio(start, tmp_path / "minio", port)
    s3_client(f"http://127.0.0.1:{port}").create_bucket(Bucket="mirror")
    entry = proxy(origin().url, target_hostname=origin().url, store="s3://mirror/shop/BASE").ready()
    with Load(entry.port, pause=0.02) as load:
        minio.kill()
        wait_until(lambda: entry.metrics()["store_ok"] == 0, "an upload to fail")
        minio = start_minio(start, tmp_path / "minio", port)
        minio.send_signal(signal.SIGSTOP)
        load.wait_for_more(200)
        minio.send_signal(signal.SIGCONT)
    entry.stop()
    assert load.failures == []
    assert stored_paths(entry.store) == pairs_of(load.answered)


@pytest.mark.parametrize("cause", ["spool_full", "disk_error"])
def test_a_spool_that_takes_nothing_drops_and_counts(proxy, origin, tmp_path, cause):
    (tmp_path / "file").touch()
    fault = {"rules": "mirror.spool_limit_mb = 0.0001"} if cause == "spool_full" else {"spool_dir": tmp_path / "file/x"}
    entry = proxy(origin().url, target_hostname=origin().url, **fault).ready()
    with Load(entry.port) as load:
        load.wait_for_more(50)
    assert load.failures == []
    assert entry.settled()[f"records_dropped:{cause}"] == 2 * len(load.answered)
    entry.stop()
    assert losses(entry.store) == {cause: 2 * len(load.answered)}


@pytest.mark.parametrize("victims", ["the parent", "every process"])
def test_kill_9_loses_at_most_two_seconds_and_leaves_no_process(proxy, origin, victims):
    entry = proxy(origin().url, "--workers", 2, target_hostname=origin().url).ready()
    with Load(entry.port, pause=0.02) as load:
        load.wait_for_more(200)
        safe = list(load.answered)
        time.sleep(2)
        family = entry.family()
        for process in family[: 1 if victims == "the parent" else None]:
            process.kill()
    assert len(family) == 5
    wait_until(lambda: not any(map(is_alive, family)), "the workers to end")
    entry.start_again().stop()
    stored = stored_paths(entry.store)
    assert stored >= pairs_of(safe)
    assert set(stored.values()) == {1}


def test_the_masking_process_is_replaced_and_its_loss_is_counted(proxy, origin):
    entry = proxy(origin().url, target_hostname=origin().url).ready()
    with Load(entry.port) as load:
        load.wait_for_more(50)
        writer = entry.family()[-1]
        writer.suspend()
        load.wait_for_more(100)
        writer.kill()
        entry.wait_for_log("the masking process died")
        later = len(load.answered)
        load.wait_for_more(50)
    metrics = entry.settled(twice=entry.metrics()["records_dropped"])
    entry.stop()
    assert load.failures == []
    assert metrics["writer_restarts"] == 1
    assert losses(entry.store) == {"writer_died": metrics["records_dropped"]}
    stored = stored_paths(entry.store)
    assert stored >= pairs_of(load.answered[later:])
    assert (pairs_of(load.answered) - stored).total() <= metrics["records_dropped"]


def test_what_a_slow_masking_process_holds_at_sigterm_is_counted_in_the_delta(proxy, origin):
    page = b"word " * 10_000  # Only some of these fit in the pipe, and the others wait in the worker.
    server = origin(lambda seen: b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(page), page))
    impatient = patched_neo("import neo.mirroring.runtime as runtime; runtime._SECONDS_FOR_LAST_RECORDS = 0.5")
    entry = proxy(server.url, target_hostname=server.url, program=impatient).ready()
    entry.get()
    entry.settled()
    entry.family()[-1].suspend()
    for path in ["/logout", *["/"] * 40, "/logout"]:
        entry.get(path)
    entry.stop()
    assert losses(entry.store) == {"shutdown": 80, "one_time_credential": 2}
    delta = compared(entry.store, now=None)
    assert (delta.verdict, delta.totals.pairs, delta.totals.lost) == ("inconclusive", 1, 80)
    assert [share.unmirrored for share in delta.methods] == [2]


def test_what_a_worker_holds_when_it_dies_during_the_stop_is_counted(proxy, origin):
    killed = patched_neo("""
        import os, signal
        from neo.proxy.listener import Listener
        Listener.stop = lambda self: os.kill(os.getpid(), signal.SIGKILL)
    """)
    release = threading.Event()
    slow = origin(lambda seen: release.wait(60) and None)
    entry = proxy(slow.url, target_hostname=origin().url, program=killed).ready()
    with connect(entry.port) as client:
        client.sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
        wait_until(lambda: entry.metrics()["records_spooled"], "the copy's record")
        entry.stop()
    release.set()
    assert losses(entry.store) == {"worker_died": 1}


def test_a_frozen_masking_process_costs_bounded_memory(proxy, origin):
    page = b"word " * 200_000
    server = origin(lambda seen: b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(page), page))
    entry = proxy(server.url, target_hostname=server.url).ready()
    entry.family()[-1].suspend()
    with Load(entry.port, body=page) as load:
        load.wait_for_more(200)
    assert load.failures == []
    assert entry.metrics()["copies_dropped:masking_behind"] > 0
    assert entry.peak_megabytes() < 300


def test_an_addon_that_raises_fails_no_request_and_logs_no_secret(proxy, origin):
    places = {
        "read": "neo.capture.decision.has_tag",
        "sample": "neo.addons.tagging.with_tag",
        "copy": "neo.capture.copies.with_tracking",
        "record": "neo.capture.exchange.Exchange.add_response_body",
    }
    program = patched_neo(f"""
        import pkgutil
        for word, place in {places}.items():
            owner, name = place.rsplit(".", 1)
            owner = pkgutil.resolve_name(owner)
            def broken(first, *others, word=word, original=getattr(owner, name)):
                if "break-" + word in (seen := repr(getattr(first, "head", first))):
                    raise ValueError(seen)
                return original(first, *others)
            setattr(owner, name, broken)
    """)
    entry = proxy(origin().url, target_hostname=origin().url, program=program).ready()
    with Load(entry.port) as load:
        for word in places:
            assert entry.get(headers={"Cookie": f"break-{word}=planted-secret"}).body == b"ok"
        load.wait_for_more(20)
    assert load.failures == []
    assert entry.settled()["addon_errors"] == len(places)
    entry.stop()
    assert entry.process.log.count("a bug in Neo") == len(places)
    assert "planted-secret" not in entry.process.log
    assert stored_paths(entry.store) >= pairs_of(load.answered)
    assert losses(entry.store) == {"addon_error": 3}


def test_clients_and_applications_that_vanish_at_any_moment_leave_nothing_behind(proxy, origin):
    chance = random.Random(1)
    answer = b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n"
    upload = b"POST / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"
    requests = 2 * (b"GET / HTTP/1.1\r\nHost: x\r\n\r\n" + upload)

    def unreliable(seen):
        if chance.random() < 0.6:
            return answer
        seen.send(answer[: chance.randrange(len(answer))])
        return seen.reset() if chance.random() < 0.5 else None

    def visit(_):
        with connect(entry.port) as client, contextlib.suppress(ConnectionError):
            client.sendall(requests[: chance.randrange(len(requests) + 20)])
            time.sleep(chance.choice([0, 0, 0.001, 0.005, 0.02]))
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", chance.random() < 0.5, 0))

    new = origin()
    entry = proxy(origin(unreliable).url, target_hostname=new.url, methods="GET,POST").ready()
    [worker] = entry.workers()
    files = worker.num_fds()
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(visit, range(1500)))
    metrics = entry.settled()
    assert metrics["requests_sampled"] > 500
    assert metrics["addon_errors"] == 0

    def kept():
        return sum(each.raddr == ("127.0.0.1", new.port) for each in worker.net_connections())

    wait_until(lambda: worker.num_fds() - kept() <= files, "every socket to be closed", 30)
    entry.stop()
