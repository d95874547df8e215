"""The client and the application see the bytes that they would see without Neo, and N+1 sees them too."""

import asyncio
import gzip
import hashlib
import socket
import threading
import time
from types import SimpleNamespace

import pytest
from aiohttp import ClientSession, web
from aiohttp.test_utils import TestServer

from tests.proxy.origin import Origin, answer_ok, reply, slowly
from tests.proxy.running import Proxy, connect, receive, records, untagged
from tests.support.processes import free_port, processes, wait_until

HOST = b"Host: shop.example\r\nX-Forwarded-For: 203.0.113.9\r\n"
GET = b"GET / HTTP/1.1\r\n" + HOST + b"\r\n"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
MEGABYTE = 1 << 20


def request(line, *headers, body=b""):
    return line + b" HTTP/1.1\r\n" + HOST + b"".join(header + b"\r\n" for header in headers) + b"\r\n" + body


@pytest.fixture(scope="module")
def proxies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transparent")
    with processes() as start, Origin() as app, Origin() as new:
        on = Proxy(start, folder, app.url, target_hostname=new.url, methods="GET,HEAD,OPTIONS,POST,PUT,PURGE")
        off = Proxy(start, folder, app.url, enabled="false")
        yield app, new, {"mirroring": on.ready(), "off": off.ready()}
        for proxy in (on, off):
            assert proxy.settled()["addon_errors"] == 0
            proxy.stop()


@pytest.fixture(params=["mirroring", "off"])
def site(request, proxies):
    app, new, by_mode = proxies
    app.script = new.script = answer_ok
    app.seen.clear()
    new.seen.clear()
    proxy = by_mode[request.param]
    with connect(proxy.port) as client:
        yield SimpleNamespace(app=app, new=new, proxy=proxy, client=client, mirrors=request.param == "mirroring")
    wait_until(lambda: proxy.metrics()["copies_in_flight"] == 0)


REQUESTS = {
    "raw path": request(b"GET //a/../b%2f%2F%zz;x=1/?q=a+b%20c&&q=%7e&=&[]={}|^#frag"),
    "bytes that are not UTF-8": request(b"GET /caf\xe9?\xff", b"X-Name: caf\xe9 \xe2\x82\xac"),
    "order, case and repeats": request(b"GET /", b"x-b: 1", b"X-A: 2", b"X-B: 3", b"Cookie: a=1", b"cookie: b=2"),
    "empty value": request(b"GET /?", b"X-Empty: ", b"Accept-Encoding: "),
    "asterisk": request(b"OPTIONS *"),
    "absolute form": request(b"GET http://Shop.Example:80?x"),
    "unknown method": request(b"PURGE /x"),
    "hop-by-hop headers": request(b"GET /", b"Connection: keep-alive, X-Hop", b"X-Hop: 1", b"TE: trailers"),
    "range": request(b"GET /", b"Range: bytes=0-1,5-", b'If-None-Match: W/"a"'),
    "long cookie": request(b"GET /", b"Cookie: a=" + b"x" * 100_000),
    "GET with a body": request(b"GET /", b"Content-Length: 2", body=b"{}"),
    "empty POST": request(b"POST /", b"Content-Length: 0"),
    "encoded body": request(b"PUT /", b"Content-Encoding: gzip", b"Content-Length: 4", body=b"\x1f\x8b\0\xff"),
    "chunks": request(
        b"POST /", b"transfer-encoding: Chunked", body=b"1;x=y\r\na\r\n00A\r\n0123456789\r\n0\r\nX-Sum: 1\r\n\r\n"
    ),
    "HTTP/1.0": b"GET /old HTTP/1.0\r\nX-Forwarded-For: 203.0.113.9\r\n\r\n",
    "the host that mitmproxy answers for": GET.replace(b"shop.example", b"mitm.it"),
}


@pytest.mark.parametrize("sent", REQUESTS.values(), ids=REQUESTS)
def test_a_request_arrives_as_it_was_sent(site, sent):
    site.client.sendall(sent)
    assert receive(site.client, len(reply())) == reply()
    if site.mirrors:
        assert site.app.seen[0].header("RequestMirrorSide") == "BASE"
        assert untagged(site.app.seen[0].raw) == sent
        wait_until(lambda: site.new.seen and untagged(site.new.seen[0].raw) == sent, "the same bytes at N+1", 10)
    else:
        assert site.app.seen[0].raw == sent


REPLIES = {
    "headers": reply(b"x", b"set-cookie: a=1", b"X-B: \xe9", b"Set-Cookie: b=2", b'Alt-Svc: h3=":443"', b"A b[]: c"),
    "gzip": reply(gzip.compress(b"hello"), b"Content-Encoding: gzip"),
    "a wrong encoding": reply(b"plain", b"Content-Encoding: br"),
    "range": reply(b"ab", b"Content-Range: bytes 0-1/9", status=b"206 Partial Content"),
    "redirect": reply(b"", b"Location: http://127.0.0.1:1/", status=b"302 Moved Along"),
    "no reason": reply(status=b"599 "),
    "204": b"HTTP/1.1 204 No Content\r\n\r\n",
    "204 that says chunked": b"HTTP/1.1 204 No Content\r\nTransfer-Encoding: chunked\r\n\r\n",
    "304 that says chunked": b"HTTP/1.1 304 Not Modified\r\nTransfer-Encoding: chunked\r\n\r\n",
    "304 with a length": b"HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n",
    "trailers": CHUNKED + b"2;a=b\r\nhi\r\n0\r\nX-Sum: 1\r\n\r\n",
    "chunked said twice": CHUNKED[:-2] + b"transfer-encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
    "early hints": b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\nHTTP/1.1 102 Processing\r\n\r\n" + reply(),
    "HTTP/1.0 kept alive": b"HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\nContent-Length: 1\r\n\r\nx",
}


@pytest.mark.parametrize("answer", REPLIES.values(), ids=REPLIES)
def test_a_reply_arrives_as_it_was_sent_and_so_does_the_next(site, answer):
    for expected in (answer, reply(b"next")):
        site.app.script = lambda seen, expected=expected: expected
        site.client.sendall(GET)
        assert receive(site.client, len(expected)) == expected
    assert site.app.seen[0].socket is site.app.seen[1].socket


@pytest.mark.parametrize("framing", [b"Content-Length: 9", b"Transfer-Encoding: chunked"])
def test_a_reply_to_head_has_no_body(site, framing):
    head = b"HTTP/1.1 200 OK\r\n%s\r\n\r\n" % framing
    site.app.script = lambda seen: head if seen.request.method == b"HEAD" else reply()
    site.client.sendall(request(b"HEAD /") + GET)
    assert receive(site.client, len(head + reply())) == head + reply()


def test_a_chunked_reply_loses_a_length_that_a_client_could_believe_instead(site):
    body = b"2\r\nhi\r\n0\r\n\r\n"
    site.app.script = lambda seen: CHUNKED[:-2] + b"Content-Length: 2\r\n\r\n" + body
    site.client.sendall(GET + GET)
    assert receive(site.client, 2 * len(CHUNKED + body)) == 2 * (CHUNKED + body)


def test_early_hints_arrive_early_and_the_page_goes_to_its_own_request(site):
    hints, got_hints = b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n", threading.Event()
    site.app.script = lambda seen: (seen.send(hints), got_hints.wait(60), reply(seen.request.target))[-1]
    for path in (b"/ann", b"/bob"):
        site.client.sendall(request(b"GET " + path))
        assert receive(site.client, len(hints)) == hints
        got_hints.set()
        assert receive(site.client, len(reply(path))) == reply(path)


def test_the_application_itself_answers_expect(site):
    go_on = b"HTTP/1.1 100 Go On\r\n\r\n"
    site.app.script = lambda seen: (seen.send(go_on), reply(seen.read_body()))[-1]
    head = request(b"POST /", b"Expect: 100-continue", b"Content-Length: 2")
    site.client.sendall(head)
    assert receive(site.client, len(go_on)) == go_on
    site.client.sendall(b"hi")
    assert receive(site.client, len(reply(b"hi"))) == reply(b"hi")
    assert untagged(site.app.seen[0].raw) == head + b"hi"


def test_the_application_can_refuse_an_upload_before_it_starts(site):
    refusal = reply(b"no", b"Connection: close", status=b"413 Too Large")
    site.app.script = lambda seen: seen.send(refusal)
    site.client.sendall(request(b"POST /", b"Expect: 100-continue", b"Content-Length: 2000"))
    assert receive(site.client) == refusal


def test_a_chunked_reply_sent_before_the_upload_ends_is_whole(site):
    early = CHUNKED + b"2\r\nhi\r\n0\r\n\r\n"
    site.app.script = lambda seen: early
    site.client.sendall(request(b"POST /", b"Content-Length: 4", body=b"ab"))
    assert receive(site.client, len(early)) == early
    site.client.sendall(b"cd" + GET)
    assert receive(site.client, len(early)) == early
    assert site.app.seen[0].body == b"abcd"


def test_a_reply_may_end_with_its_connection(site):
    answer = b"HTTP/1.0 200 OK\r\n\r\nuntil the end"
    site.app.script = lambda seen: seen.send(answer)
    site.client.sendall(GET)
    assert receive(site.client) == answer


def test_a_reply_that_breaks_off_is_not_made_to_look_whole(site):
    site.app.script = lambda seen: seen.send(CHUNKED + b"2\r\nhi\r\n")
    site.client.sendall(GET)
    assert receive(site.client) == CHUNKED + b"2\r\nhi\r\n"


def test_pipelined_requests_are_answered_in_order_though_the_client_has_finished_sending(site):
    site.app.script = lambda seen: reply(seen.request.target)
    paths = [b"/%d" % number for number in range(20)]
    site.client.sendall(b"".join(request(b"GET " + path) for path in paths))
    site.client.shutdown(socket.SHUT_WR)
    assert receive(site.client) == b"".join(map(reply, paths))


def test_a_long_poll_is_answered_though_the_client_has_finished_sending(site):
    site.app.script = slowly(0.3, reply())
    site.client.sendall(GET)
    site.client.shutdown(socket.SHUT_WR)
    assert receive(site.client) == reply()


def test_the_application_learns_that_the_client_left_and_is_not_blamed(site):
    noticed = threading.Event()
    site.app.script = lambda seen: (seen.hang(), noticed.set())[-1]
    failures = site.proxy.metrics()["upstream_failures"]
    site.client.sendall(GET)
    site.app.wait_for("/")
    site.client.close()
    assert noticed.wait(30)
    assert site.proxy.settled()["upstream_failures"] == failures


@pytest.mark.parametrize("accept", [b"text/event-stream", b"*/*"])
def test_events_arrive_one_by_one(site, accept):
    head, heard = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n", threading.Semaphore(0)

    def stream(seen):
        for part in (head, b"data: 1\n\n", b"data: 2\n\n"):
            seen.send(part)
            heard.acquire(timeout=60)

    site.app.script = stream
    site.client.sendall(request(b"GET /", b"Accept: " + accept))
    for part in (head, b"data: 1\n\n", b"data: 2\n\n"):
        assert receive(site.client, len(part)) == part
        heard.release()


def test_an_upgraded_connection_carries_any_bytes_both_ways_and_is_never_copied(site):
    switch = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n\x81\x02hi"

    def echo(seen):
        seen.send(switch)
        while (data := seen.socket.recv(65536)) != b"bye":
            seen.send(data)

    site.app.script = echo
    sent = request(b"GET /ws", b"Connection: Upgrade", b"Upgrade: websocket", b"Sec-WebSocket-Extensions: x-own")
    site.client.sendall(sent)
    assert receive(site.client, len(switch)) == switch
    for message in (b"\x89\x00", bytes(range(256)) * 100, GET):
        site.client.sendall(message)
        assert receive(site.client, len(message)) == message
    site.client.sendall(b"bye")
    assert receive(site.client) == b""
    assert (site.app.seen[0].raw, site.new.seen) == (sent, [])


def test_a_real_websocket_works(proxy):
    async def echo(request):
        peer = web.WebSocketResponse()
        await peer.prepare(request)
        async for message in peer:
            await peer.send_str(message.data)
        return peer

    async def talk():
        app = web.Application()
        app.router.add_get("/", echo)
        async with TestServer(app) as server, ClientSession() as session:
            entry = proxy(f"127.0.0.1:{server.port}", target_hostname=f"127.0.0.1:{free_port()}").ready()
            async with session.ws_connect(entry.url, compress=15) as peer:
                for message in ("hi", "x" * 1_000_000):
                    await peer.send_str(message)
                    assert await peer.receive_str() == message
            return peer.compress, peer.close_code

    assert asyncio.run(talk()) == (15, 1000)


def test_a_missing_forwarded_for_is_filled_in(site):
    site.proxy.get()
    assert site.app.seen[0].header("X-Forwarded-For") == "127.0.0.1"


def test_a_tag_that_the_application_echoes_never_reaches_the_client(site):
    site.app.script = lambda seen: reply(
        b"", *(b"%s: %s" % pair for pair in seen.request.headers if pair[0].startswith((b"requestm", b"baggage")))
    )
    response = site.proxy.get(headers={"baggage": "user=1"})
    assert response.getheaders() == [("baggage", "user=1"), ("Content-Length", "0")]


def test_a_kept_connection_that_the_application_closes_fails_no_request(site):
    served = set()

    def one_request_a_connection(seen):
        return None if seen.socket in served else served.add(seen.socket) or reply()

    site.app.script = one_request_a_connection
    for _ in range(3):
        site.client.sendall(GET)
        assert receive(site.client, len(reply())) == reply()
    site.client.sendall(request(b"POST /pay", b"Content-Length: 0"))
    assert receive(site.client) == b""
    assert site.app.paths().count("/pay") == 1


def test_bytes_after_a_reply_are_never_the_next_reply(site):
    site.app.script = lambda seen: reply(seen.request.target) + reply(b"stray")
    for path in (b"/ann", b"/bob"):
        site.client.sendall(request(b"GET " + path))
        assert receive(site.client, len(reply(path))) == reply(path)


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (request(b"POST /", b"Content-Length: 5", b"Transfer-Encoding: chunked", body=b"0\r\n\r\n"), b"400"),
        (request(b"POST /", b"Transfer-Encoding: chunked", body=b"zz\r\n"), b"400"),
        (request(b"GET /", b"X: " + b"x" * 300_000), b"431"),
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"400"),
    ],
    ids=["two framings", "broken chunk", "huge head", "HTTP/2"],
)
def test_a_request_that_cannot_be_framed_is_refused(site, sent, status):
    refused = site.proxy.metrics()["requests_refused"]
    site.client.sendall(sent)
    assert receive(site.client).startswith(b"HTTP/1.1 " + status)
    assert site.proxy.metrics()["requests_refused"] == refused + 1
    assert site.app.seen == []


@pytest.mark.parametrize(
    "script",
    [lambda seen: None, lambda seen: seen.reset(), lambda seen: b"SSH-2.0\r\n\r\n", lambda seen: CHUNKED + b"zz\r\n"],
    ids=["closes", "resets", "garbage", "broken chunk"],
)
def test_an_application_that_gives_no_reply_is_a_502(site, script):
    site.app.script = script
    assert site.proxy.get().status == 502


def test_a_dead_upstream_is_a_502_and_is_stored_beside_the_copy(proxy, origin):
    entry = proxy(f"127.0.0.1:{free_port()}", target_hostname=origin().url).ready()
    assert entry.get().status == 502
    entry.stop()
    assert {record.side: record.failure for record in records(entry.store)} == {"BASE": "refused", "NEW": None}


def test_a_gigabyte_streams_each_way_in_under_200_mb(proxy, origin):
    block, count = bytes(range(256)) * 4096, 1024

    def script(seen):
        if seen.request.method == b"PUT":
            time.sleep(0.5)  # The proxy has to hold the client back.
            return reply(b"%d" % sum(map(len, seen.pieces(keep=False))))
        seen.send(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (count * MEGABYTE))
        for _ in range(count):
            seen.send(block)
        return b""

    new = origin(script)
    entry = proxy(origin(script).url, target_hostname=new.url, methods="GET,PUT", rules="mirror.timeout = 120").ready()
    upload = entry.get("/up", {"Content-Length": count * MEGABYTE}, "PUT", (block for _ in range(count)))
    assert upload.body == b"%d" % (count * MEGABYTE)
    with connect(entry.port) as client:
        client.sendall(request(b"GET /down", b"Connection: close"))
        time.sleep(0.5)  # And the application.
        length = sum(map(len, iter(lambda: client.recv(MEGABYTE), b"")))
    assert 0 < length - count * MEGABYTE < 100
    assert entry.settled()["copies_dropped:too_large"] == 1
    assert entry.peak_megabytes() < 200
    entry.stop()
    base, copy = (record.response.withheld for record in records(entry.store))
    assert base == copy
    assert base.length == count * MEGABYTE
    assert new.paths() == ["/down"]


def test_an_upload_that_is_echoed_as_it_comes_does_not_lock_up(site):
    body, head = bytes(range(256)) * (64 * 4096), b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"

    def echo(seen):
        seen.send(head)
        time.sleep(0.2)
        for piece in seen.pieces(keep=False):
            seen.send(piece)

    site.app.script = echo
    sent = request(b"PUT /", b"Content-Length: %d" % len(body), body=body)
    threading.Thread(target=site.client.sendall, args=[sent], daemon=True).start()
    assert hashlib.sha256(receive(site.client)).digest() == hashlib.sha256(head + body).digest()
