"""A real recorder with `--stub-listen`."""

import contextlib
import http.client
import json
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from neo.mirror_id import new_id
from tests.proxy.origin import Origin, reply
from tests.proxy.running import SECRET, Proxy, connect, get, patched_neo, receive, records
from tests.support.processes import free_port, neo, processes, wait_until

# The time that N has for its call is long where a test needs the match, and short where it needs the error.
PATIENT = patched_neo("from neo.mirroring.stub import answers; answers.SECONDS_FOR_CALL = 25")
HASTY = patched_neo("from neo.mirroring.stub import answers; answers.SECONDS_FOR_CALL = 0.2")
RAW_REPLIES = {
    "/chunked": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n",
    "/stream": b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: 3\r\n\r\nabc",
    "/until-close": b"HTTP/1.0 200 OK\r\n\r\nabc",
}


def payments():
    numbers = iter(range(1, 10_000))

    def script(seen):
        body = seen.read_body()
        if seen.path == "/until-close":
            return seen.send(RAW_REPLIES[seen.path])
        if seen.path == "/broken":
            return None
        if seen.path == "/huge":
            return reply(b"x" * 17 * 1024 * 1024)
        return RAW_REPLIES.get(seen.path) or reply(b"%d %b %b" % (next(numbers), seen.request.target, body))

    return script


class Recorder(Proxy):
    def __init__(self, start, folder, api, *flags, **settings):
        self.api, self.stub_port = api, free_port()
        flags = ("--stub-listen", f"127.0.0.1:{self.stub_port}", *flags)
        super().__init__(start, folder, api.url, *flags, percentage=None, pool="payments", **settings)
        self.ready()

    def of_n(self, mirror_id, path="/v1/charges", body="amount=100", method="POST"):
        return get(self.port, path, tag(mirror_id, "BASE"), method, body)

    def of_copy(self, mirror_id, path="/v1/charges", body="amount=100", method="POST", side="NEW"):
        return get(self.stub_port, path, tag(mirror_id, side), method, body)

    def passed_on(self, mirror_id):
        return [
            seen.header("RequestMirrorSide") for seen in self.api.seen if seen.header("RequestMirrorId") == mirror_id
        ]


def fresh_id():
    return new_id(time.time() + 0.002, SECRET.encode())


def tag(mirror_id, side):
    return {"RequestMirrorId": mirror_id, "RequestMirrorSide": side}


def refusal_of(response):
    assert response.status == 502
    return json.loads(response.body)["error"]["type"].removeprefix("neo_stub_")


@pytest.fixture(scope="module")
def recorder(tmp_path_factory):
    with processes() as start, Origin(payments()) as api:
        running = Recorder(start, tmp_path_factory.mktemp("stub"), api, "--workers", "2", program=PATIENT)
        yield running
        running.stop()


def test_each_side_gets_what_n_got_on_any_worker_and_nothing_is_passed_on(recorder):
    def one_order(number):
        mirror_id, body = fresh_id(), f"amount={number}"
        answer = recorder.of_n(mirror_id, body=body).body
        assert [recorder.of_copy(mirror_id, body=body, side=side).body for side in ("NEW", "CONTROL")] == [answer] * 2
        assert recorder.passed_on(mirror_id) == ["BASE"]

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(one_order, range(40)))


def test_a_call_waits_for_that_of_n(recorder):
    mirror_id = fresh_id()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", recorder.stub_port, timeout=60)) as early:
        early.request("POST", "/v1/charges", "amount=100", tag(mirror_id, "NEW"))
        assert recorder.of_n(mirror_id).body == early.getresponse().read()


def test_several_calls_match_by_content_then_by_order_and_a_read_may_be_repeated(recorder):
    mirror_id = fresh_id()
    first, other, second = (
        recorder.of_n(mirror_id, path, None, "GET").body for path in ("/a?x=1&y=2", "/b", "/a?x=1&y=2")
    )
    got = [recorder.of_copy(mirror_id, path, None, "GET").body for path in ("/b", *["/a?y=2&x=1"] * 3)]
    assert got == [other, first, second, second]


def test_equal_calls_at_once_each_get_an_answer_of_their_own(recorder):
    mirror_id = fresh_id()
    answers = [recorder.of_n(mirror_id).body for _ in range(12)]
    with ThreadPoolExecutor(12) as threads:
        assert sorted(threads.map(lambda _: recorder.of_copy(mirror_id).body, answers)) == sorted(answers)


def test_a_call_with_another_id_or_amount_gets_the_answer_to_the_closest(recorder):
    mirror_id = fresh_id()
    calls = [
        ("/orders/7/refunds", "sku=mug&amount=1"),
        ("/orders/7/refunds", "sku=tray&amount=2"),
        ("/orders/7/notes", ""),
    ]
    mug, tray, note = (recorder.of_n(mirror_id, *call).body for call in calls)
    assert recorder.of_copy(mirror_id, "/orders/707/notes", "sku=tray&amount=2").body == note
    assert recorder.of_copy(mirror_id, "/orders/707/refunds", "sku=tray&amount=200").body == tray
    assert recorder.of_copy(mirror_id, "/orders/707/refunds", "sku=mug&amount=1").body == mug


@pytest.mark.parametrize("path", RAW_REPLIES)
def test_a_reply_is_repeated_in_any_framing(recorder, path):
    mirror_id = fresh_id()
    assert recorder.of_n(mirror_id, path).body == recorder.of_copy(mirror_id, path).body == b"abc"


def test_a_failure_of_n_is_repeated(recorder):
    mirror_id = fresh_id()
    of_n, of_copy = recorder.of_n(mirror_id, "/broken"), recorder.of_copy(mirror_id, "/broken")
    assert (of_n.status, of_n.body) == (of_copy.status, of_copy.body) == (502, b"502 Bad Gateway\n")


def test_an_answer_that_is_too_large_to_keep_is_named_as_lost(recorder):
    mirror_id = fresh_id()
    assert recorder.of_n(mirror_id, "/huge").status == 200
    assert refusal_of(recorder.of_copy(mirror_id, "/huge")) == "lost"


def test_a_copy_on_the_first_port_is_stubbed_even_on_a_connection_that_n_has_used(recorder):
    mirror_id, before = fresh_id(), recorder.metrics()["stub_calls_misdirected"]
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", recorder.port, timeout=60)) as connection:

        def call(headers):
            connection.request("POST", "/v1/charges", iter([b"amount", b"=100"]), headers)
            return connection.getresponse().read()

        answer = call(tag(mirror_id, "BASE"))
        assert call(tag(mirror_id, "NEW")) == call({"baggage": f"neo={mirror_id}.CONTROL"}) == answer
        assert call(tag(mirror_id, "BASE")) != answer
    assert recorder.passed_on(mirror_id) == ["BASE", "BASE"]
    assert recorder.metrics()["stub_calls_misdirected"] == before + 2


def test_the_stub_asks_for_a_body_that_waits_for_leave(recorder):
    mirror_id = fresh_id()
    answer = recorder.of_n(mirror_id).body
    head = f"POST /v1/charges HTTP/1.1\r\nHost: pay\r\nbaggage: neo={mirror_id}.NEW\r\nConnection: close\r\n"
    with connect(recorder.stub_port) as connection:
        connection.sendall(f"{head}Expect: 100-continue\r\nContent-Length: 10\r\n\r\n".encode())
        assert receive(connection, 25) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b"amount=100")
        assert receive(connection).endswith(answer)


def test_no_other_call_is_answered_or_passed_on(start, tmp_path, origin):
    recorder = Recorder(start, tmp_path, origin(payments()), program=HASTY)
    mirror_id, forged = fresh_id(), new_id(time.time(), b"another secret")
    recorder.of_n(mirror_id)
    assert refusal_of(recorder.of_copy(mirror_id, "/v1/refunds")) == "no_match"
    assert refusal_of(recorder.of_copy(mirror_id, method="PUT")) == "no_match"
    assert refusal_of(recorder.of_copy(fresh_id())) == "no_match"
    assert recorder.of_copy(mirror_id).status == 200
    assert refusal_of(recorder.of_copy(mirror_id)) == "no_match"  # A second charge.
    assert refusal_of(recorder.of_copy(new_id(time.time() - 300, SECRET.encode()))) == "lost"
    assert refusal_of(recorder.of_copy(mirror_id, side="BASE")) == "wrong_side"
    assert refusal_of(get(recorder.stub_port, "/v1/charges", {}, "POST", "amount=100")) == "untagged"
    for port in (recorder.port, recorder.stub_port):
        assert refusal_of(get(port, "/", tag(forged, "NEW"))) == "forged_tag"
    metrics = recorder.settled()
    assert (metrics["stub_calls_answered"], metrics["stub_calls_refused:no_match"]) == (1, 4)

    recorder.set(enabled="false")
    wait_until(lambda: refusal_of(get(recorder.stub_port)) == "off", "the recorder to be off")
    assert refusal_of(recorder.get("/", tag(mirror_id, "NEW"))) == "off"
    assert recorder.get("/production").status == 200
    recorder.stop()
    assert recorder.api.paths() == ["/v1/charges", "/production"]
    stored = sorted(record.stubbed for record in records(recorder.store) if record.side == "NEW")
    assert stored == ["answered", "lost", *["no_match"] * 4]


def test_both_ports_serve_tls_and_the_upstream_gets_its_own_host(start, tmp_path, origin, private_ca):
    api = origin(payments(), tls=private_ca.serving)
    tls = ["--tls-cert", private_ca.cert, "--tls-key", private_ca.key, "--upstream-ca", private_ca.file]
    recorder, mirror_id, answers = Recorder(start, tmp_path, api, *tls, "--rewrite-host"), fresh_id(), set()
    context = ssl.create_default_context(cafile=private_ca.file)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The test's authority names no key usage.
    for port, side in ((recorder.port, "BASE"), (recorder.stub_port, "NEW")):
        with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", port, timeout=60, context=context)) as client:
            client.request("POST", "/v1/charges", "amount=100", tag(mirror_id, side))
            answers.add(client.getresponse().read())
    recorder.stop()
    assert answers == {b"1 /v1/charges amount=100"}
    assert [seen.header("Host") for seen in api.seen] == [f"127.0.0.1:{api.port}"]


def test_doctor_tells_the_stub_from_the_first_port(recorder):
    stub, first = (neo("doctor", "--stub", f"127.0.0.1:{port}") for port in (recorder.stub_port, recorder.port))
    assert (stub.returncode, first.returncode) == (0, 2)
    assert "is no stub" in first.stdout


def test_the_stub_needs_a_port_of_its_own():
    address = f"127.0.0.1:{free_port()}"
    result = neo("proxy", "--listen", address, "--stub-listen", address, "--upstream", "http://127.0.0.1:9")
    assert (result.returncode, "give the stub another port" in result.stderr) == (2, True)
