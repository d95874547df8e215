"""Entries and recorders: what is copied, what is stored, and by whom."""

import json
import ssl
import threading
import time
import urllib.request
from collections import Counter
from pathlib import Path

import pytest

from neo.mirror_id import is_signed, new_id
from neo.reports.unmirrored import describe_unmirrored
from tests.batch.stores import compared
from tests.proxy.origin import reply, slowly
from tests.proxy.running import SECRET, connect, get, losses, receive, records
from tests.support.processes import NEO, free_port, is_listening, wait_until


def by_side(found):
    assert len({record.side for record in found}) == len(found)
    return {record.side: record for record in found}


def saying(text, *headers):
    return lambda seen: (seen.read_body(), reply(text, *headers))[-1]


def test_an_entry_alone_stores_all_three_sides_masked(proxy, origin):
    body = json.dumps({"email": "ann@example.com", "price": 5}).encode()
    app = origin(saying(body, b"Content-Type: application/json"))
    new, control = origin(saying(b"new", b"X-Build: 42", b"Set-Cookie: a=b")), origin(saying(b"control"))
    entry = proxy(
        app.url,
        target_hostname=new.url,
        control_hostname=control.url,
        pool="shop",
        host="web-1",
        build="41",
        rules='mirror.build_header = "X-Build"',
    ).ready()
    assert entry.get("/items?page=2", {"X-Tracking": "guid=7", "Authorization": "Bearer planted-token"}).body == body
    entry.get("/orders", method="POST", body=b"x")
    entry.stop()

    assert (app.paths(), new.paths()) == (["/items?page=2", "/orders"], ["/items?page=2"])
    mirror_id = app.seen[0].header("RequestMirrorId")
    assert is_signed(mirror_id, SECRET.encode())
    assert app.seen[1].header("RequestMirrorId") is None
    for server, side, tracking in (
        (app, "BASE", ""),
        (new, "NEW", ",nocache=true"),
        (control, "CONTROL", ",nocache=true"),
    ):
        seen = server.seen[0]
        assert (seen.header("RequestMirrorId"), seen.header("RequestMirrorSide")) == (mirror_id, side)
        assert seen.header("baggage") == f"neo={mirror_id}.{side}.{seen.header('RequestMirrorParent')}"
        assert (seen.header("X-Tracking"), seen.header("Authorization")) == (
            "guid=7" + tracking,
            "Bearer planted-token",
        )

    stored = by_side(records(entry.store))
    assert {(r.id, r.pool, r.host, r.role, r.parent) for r in stored.values()} == {
        (mirror_id, "shop", "web-1", "entry", None)
    }
    assert (stored["NEW"].response.body, stored["CONTROL"].response.body) == ("new", "control")
    assert [stored[side].build for side in ("BASE", "NEW", "CONTROL")] == ["41", "42", None]
    assert stored["BASE"].target == f"127.0.0.1:{new.port}"
    assert stored["BASE"].request.url == f"http://127.0.0.1:{entry.port}/items?page=2"
    assert stored["NEW"].exchange == new.seen[0].header("RequestMirrorParent")
    assert json.loads(stored["BASE"].response.body)["price"] == 5
    for secret in ("ann@example.com", "planted-token"):
        assert secret not in repr(stored) + entry.process.log


@pytest.mark.parametrize("carrier", ["headers", "baggage"])
def test_recorders_tie_downstream_calls_to_their_callers(proxy, origin, carrier):
    names = ["baggage"] if carrier == "baggage" else ["RequestMirrorId", "RequestMirrorSide", "RequestMirrorParent"]
    stock_app = origin()
    stock = proxy(stock_app.url, pool="stock")

    def call_stock(seen):
        called = get(stock.port, "/level", {name: seen.header(name) for name in names}, "POST", b"sku=1")
        # As a gateway would, it hands on the stock recorder's answer, which is not for the shop's pool.
        return reply(b"ok", b"RequestMirrorStored: " + called.getheader("RequestMirrorStored", "").encode())

    recorder = proxy(origin(call_stock).url, pool="shop", host="next-1")
    entry = proxy(
        origin(call_stock).url, pool="shop", target_hostname=recorder.url, control_hostname=origin(call_stock).url
    )
    for each in (stock, recorder, entry):
        each.ready()
    assert entry.get().getheader("RequestMirrorStored") is None
    stock.get("/untagged")
    for each in (entry, recorder, stock):
        each.stop()

    shop = by_side([record for record in records(entry.store) if record.pool == "shop"])
    calls = by_side([record for record in records(entry.store) if record.pool == "stock"])
    assert {side: (r.role, r.parent) for side, r in shop.items()} == {
        "BASE": ("entry", None),
        "NEW": ("recorder", None),
        "CONTROL": ("entry", None),
    }
    assert {side: call.parent for side, call in calls.items()} == {side: r.exchange for side, r in shop.items()}
    assert {call.request.body for call in calls.values()} == {"sku=1"}
    handed_on = {seen.header("RequestMirrorParent") for seen in stock_app.seen if seen.path == "/level"}
    assert handed_on == {call.exchange for call in calls.values()}


def test_a_dead_application_behind_a_recorder_is_one_failure_and_no_502(proxy, origin):
    recorder = proxy(f"127.0.0.1:{free_port()}")
    entry = proxy(origin().url, target_hostname=recorder.url).ready()
    recorder.ready()
    entry.get()
    entry.stop()
    recorder.stop()
    new = by_side(records(entry.store))["NEW"]
    assert (new.role, new.failure, new.response) == ("recorder", "refused", None)


def test_a_recorder_stores_only_ids_that_are_signed_and_fresh(proxy, origin, tmp_path):
    recorder = proxy(origin().url, response_dispatch_path=tmp_path / "store" / "NEW").ready()
    good = new_id(time.time(), SECRET.encode())
    bad = [new_id(time.time()), new_id(time.time(), b"other"), new_id(time.time() - 3600, SECRET.encode()), "../x"]
    for mirror_id in bad:
        assert recorder.get(headers={"RequestMirrorId": mirror_id}).getheader("RequestMirrorStored") is None
    assert recorder.get(headers={"RequestMirrorId": good}).getheader("RequestMirrorStored") == "default"
    assert recorder.settled()["requests_passed:forged_tag"] == len(bad)
    recorder.stop()
    assert [(record.id, record.side) for record in records(recorder.store)] == [(good, "NEW")]


@pytest.mark.parametrize("secret", [SECRET, None])
def test_a_forged_tag_is_removed_and_a_target_that_points_back_does_not_loop(proxy, origin, secret):
    app = origin()
    entry = proxy(app.url, secret=secret)
    entry.set(target_hostname=entry.url)
    entry.ready().wait_for_log("mirroring 100%")
    wait_until(lambda: entry.metrics()["mirror_percentage"] == 100)
    forged = new_id(time.time())
    entry.get("/a", {"RequestMirrorId": forged, "RequestMirrorSide": "NEW"})
    entry.get("/b", {"baggage": f"user=1, neo={forged}.BASE"})
    entry.get("/loop")
    wait_until(lambda: len(app.seen) >= 4, "the copy to come back")
    entry.stop()
    assert app.paths() == ["/a", "/b", "/loop", "/loop"]
    assert [seen.header("baggage") for seen in app.seen[:2]] == [None, "user=1"]
    assert not any(forged.encode() in seen.raw for seen in app.seen)
    assert {side: r.request.url[-5:] for side, r in by_side(records(entry.store)).items()} == {
        "BASE": "/loop",
        "NEW": "/loop",
    }
    assert ("MIRROR_SECRET is not set" in entry.process.log) == (secret is None)
    assert "may be compared with itself" in entry.process.log


def test_rules_shape_the_copies_and_what_is_left_out_is_counted(proxy, origin):
    rules = """
    [mirror]
    exclude = [{ path = "/admin/*" }]
    host = "next.example"
    set_headers = { X-Env = "shadow" }
    drop_headers = ["Authorization"]
    capture_limit_mb = 0.001
    """
    app = origin(saying(b"ok"))
    targets = [origin(saying(b"", b"Location: /moved", b"Set-Cookie: a=b")) for _ in range(2)]
    hosts = ", ".join(target.url for target in targets)
    entry = proxy(app.url, target_hostname=hosts, methods="get, post", rules=rules).ready()
    for _ in range(40):
        entry.get("/", {"Authorization": "Basic eDp5", "Host": "shop.example"})
    entry.get("/admin/users")
    entry.get("/reset?token=once")
    entry.get("/", {"Accept": "text/event-stream"})
    entry.get("/sized", method="POST", body=b"x" * 2000)
    entry.get("/chunked", method="POST", body=iter([b"x" * 1000] * 2))
    metrics = entry.settled()
    entry.stop()

    assert all(target.seen for target in targets)
    copies = [seen for target in targets for seen in target.seen]
    shapes = Counter((s.path, *map(s.header, ("Host", "X-Env", "Authorization", "Cookie"))) for s in copies)
    assert shapes == {("/", "next.example", "shadow", None, None): 40}
    assert (app.seen[0].header("Host"), app.seen[0].header("Authorization")) == ("shop.example", "Basic eDp5")
    assert (metrics["requests_seen"], metrics["requests_passed:filter"], metrics["copies_sent"]) == (45, 1, 40)
    assert losses(entry.store) == {"one_time_credential": 1, "event_stream": 1, "too_large": 2}
    assert len(records(entry.store)) == 80


def test_the_rate_cap_holds_for_all_workers_together(proxy, origin):
    new = origin()
    entry = proxy(origin().url, "--workers", 2, target_hostname=new.url, rules="mirror.max_per_second = 0.01").ready()
    for _ in range(30):
        entry.get()
    entry.stop()
    assert (len(new.seen), losses(entry.store)) == (1, {"rate_cap": 29})


def test_what_is_nobodys_fault_is_told_apart(proxy, origin):
    def script(seen):
        if seen.path == "/left":
            return seen.hang()
        if seen.path == "/poll":
            return slowly(1, reply())(seen)
        seen.send(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\no")
        return slowly(0.9 if seen.header("RequestMirrorSide") == "BASE" else 0.7, b"k")(seen)

    app = origin(script)
    entry = proxy(app.url, target_hostname=origin(script).url, rules='mirror.timeout = "400ms"').ready()
    entry.get("/poll")
    entry.get("/download")
    with connect(entry.port) as client:
        client.sendall(b"GET /left HTTP/1.1\r\nHost: x\r\n\r\n")
        app.wait_for("/left")
    entry.settled()
    entry.stop()
    stored = {(record.request.url.rpartition("/")[2], record.side): record for record in records(entry.store)}
    assert stored["left", "BASE"].failure == "client_left"
    assert stored["poll", "NEW"].failure == "timeout"
    assert stored["poll", "NEW"].duration_ms >= 400
    assert stored["poll", "BASE"].duration_ms >= 1000
    assert stored["download", "NEW"].response.body == "ok"


def test_a_busy_proxy_adds_nothing_to_a_duration(proxy, origin):
    frozen = threading.Event()
    app, new = (origin(lambda seen: frozen.wait(60) and reply()) for _ in range(2))
    entry = proxy(app.url, target_hostname=new.url).ready()
    [worker] = entry.workers()
    with connect(entry.port) as client:
        asked_at = time.monotonic()
        client.sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
        new.wait_for("/")
        worker.suspend()
        frozen.set()
        time.sleep(1)
        frozen_until_ms = (time.monotonic() - asked_at) * 1000
        worker.resume()
        assert receive(client, len(reply())) == reply()
    entry.stop()
    assert [0 < record.duration_ms < frozen_until_ms - 500 for record in records(entry.store)] == [True, True]


def test_tls_is_verified_on_all_three_legs(proxy, origin, private_ca):
    app, new = origin(tls=private_ca.serving), origin(tls=private_ca.serving)
    flags = ["--tls-cert", private_ca.cert, "--tls-key", private_ca.key, "--upstream-ca", private_ca.file]
    trusting = proxy(app.url, *flags, target_hostname=new.url, ca_file=private_ca.file, pool="trusting")
    wary = proxy(app.url, target_hostname=new.url, pool="wary").ready()
    context = ssl.create_default_context(cafile=private_ca.file)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.set_alpn_protocols(["h2", "http/1.1"])
    with context.wrap_socket(connect(trusting.ready().port), server_hostname="127.0.0.1") as client:
        assert client.selected_alpn_protocol() == "http/1.1"
        for last in (b"", b"Connection: close\r\n"):
            client.sendall(b"GET / HTTP/1.1\r\nHost: another.example\r\n%s\r\n" % last)
            assert receive(client, None if last else len(reply())) == reply()
    with pytest.raises(OSError, match=r"reset|closed"):
        urllib.request.urlopen(trusting.url)
    assert wary.get().status == 502
    trusting.stop()
    wary.stop()
    assert Counter((record.pool, record.failure) for record in records(wary.store)) == {
        ("trusting", None): 4,
        ("wary", "tls"): 2,
    }
    assert "the certificate was refused" in wary.process.log


def test_records_wait_for_a_collector_and_reach_it(proxy, origin, start, tmp_path):
    port, store = free_port(), tmp_path / "collected"
    address = f"http://127.0.0.1:{port}/BASE"
    entry = proxy(origin().url, target_hostname=origin().url, store=address, collector_token="a-long-enough-token")
    entry.ready().get()
    wait_until(lambda: entry.metrics()["store_ok"] == 0, "an upload to fail")
    assert not is_listening(port)
    environment = {"MIRROR_COLLECTOR_TOKEN": "a-long-enough-token", "MIRROR_SECRET": SECRET}
    start([*NEO, "collector", store, "--listen", f"127.0.0.1:{port}"], port=port, env=environment)
    entry.stop()
    wait_until(lambda: store.exists() and len(records(store)) == 2, "the collector to store the pair")


def test_the_verdict_says_which_share_of_the_requests_could_not_be_mirrored(proxy, origin):
    entry = proxy(origin().url, target_hostname=origin().url).ready()
    for method, path, count in [("GET", "/", 21), ("GET", "/logout", 1), ("POST", "/", 2), ("DELETE", "/", 1)]:
        for _ in range(count):
            entry.get(path, method=method)
    entry.stop()
    assert describe_unmirrored(compared(entry.store, now=None)) == (
        "No write was tested: 12% of requests (POST 8%, DELETE 4%). "
        "Another 4% (GET) could not be mirrored, which makes 16% in all."
    )


def test_a_route_all_of_whose_copies_were_dropped_earns_no_pass(proxy, origin):
    released = threading.Event()
    new = origin(lambda seen: (seen.path != "/slow" or released.wait(60)) and reply())
    entry = proxy(origin().url, target_hostname=new.url, rules="mirror.max_in_flight = 1").ready()
    entry.get("/slow")
    new.wait_for("/slow")
    for number in range(8):
        entry.get(f"/users/ann@example.com/items/{number}?password=hunter2")
    released.set()
    entry.settled()
    entry.stop()
    delta = compared(entry.store, "criteria.max_missing_percent = 100", now=None)
    assert (delta.verdict, delta.totals.lost, delta.totals.unpaired, delta.totals.pending) == ("inconclusive", 8, 0, 0)
    assert "no request was compared on GET /users/{email}/items/{id} (8 requests)" in delta.reasons[0]
    assert [share.requests for share in delta.methods] == [9]
    stored = b"".join(file.read_bytes() for file in Path(entry.store).rglob("*.requests"))
    assert b"/items/0" in stored
    assert b"ann@" not in stored
    assert b"hunter2" not in stored
