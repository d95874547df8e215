"""However a connection ends, a whole reply arrives whole, and a broken one does not look whole."""

import contextlib
import socket
import ssl
import threading

import pytest

from tests.proxy.origin import reply
from tests.proxy.running import connect, receive, records
from tests.support.processes import wait_until

GET = b"GET %s HTTP/1.1\r\nHost: x\r\n\r\n"
OPEN_ENDED = b"HTTP/1.1 200 OK\r\n\r\nsome"


@pytest.mark.parametrize("cause", ["the application resets", "the proxy is killed"])
def test_an_open_ended_reply_that_breaks_off_resets_the_client(proxy, origin, cause):
    received = threading.Event()
    app = origin(lambda seen: (seen.send(OPEN_ENDED), received.wait(60), seen.reset())[-1])
    entry = proxy(app.url, enabled="false").ready()
    with connect(entry.port) as client:
        client.sendall(GET % b"/")
        assert receive(client, len(OPEN_ENDED)) == OPEN_ENDED
        if cause == "the proxy is killed":
            entry.metrics()  # Its one worker has finished with the reply's first bytes.
            entry.workers()[0].kill()
        else:
            received.set()
        with pytest.raises(ConnectionResetError):
            receive(client)
    received.set()


def test_tls_connections_end_without_a_fault_and_cleanly_only_after_a_whole_reply(proxy, origin, private_ca):
    received = threading.Event()

    def script(seen):
        seen.send(OPEN_ENDED)
        if seen.path == "/cut":
            received.wait(60)
            seen.reset()

    app = origin(script, tls=private_ca.serving)
    flags = ["--tls-cert", private_ca.cert, "--tls-key", private_ca.key, "--upstream-ca", private_ca.file]
    entry = proxy(app.url, *flags, enabled="false").ready()
    trusting = ssl.create_default_context(cafile=private_ca.file)
    trusting.verify_flags &= ~ssl.VERIFY_X509_STRICT
    for path, ending in [(b"/whole", contextlib.nullcontext()), (b"/cut", pytest.raises(OSError))]:
        with trusting.wrap_socket(connect(entry.port), server_hostname="127.0.0.1", suppress_ragged_eofs=False) as tls:
            tls.sendall(GET % path)
            assert receive(tls, len(OPEN_ENDED)) == OPEN_ENDED
            if path == b"/cut":
                received.set()
            with ending:
                assert receive(tls) == b""
    entry.stop()


def test_the_refusal_of_an_upload_under_way_reaches_the_client(proxy, origin):
    refusal = reply(b"no", b"Connection: close", status=b"413 Too Large")
    entry = proxy(origin(lambda seen: (seen.send(refusal), seen.reset())[-1]).url, enabled="false").ready()
    body = bytes(2_000_000)
    for _ in range(30):
        with connect(entry.port) as client:
            client.sendall(b"PUT / HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
            assert receive(client) == refusal


def test_a_reply_after_a_half_close_is_compared_only_if_the_client_took_it(proxy, origin):
    def after_the_close(seen):
        if seen.path == "/left-midway":
            seen.send(OPEN_ENDED)
        seen.hang()
        if seen.path != "/left-midway":
            seen.send(OPEN_ENDED if seen.path.endswith("open-ended") else reply(b"some"))

    app = origin(after_the_close)
    entry = proxy(app.url, target_hostname=origin().url).ready()
    for path in ("/stayed", "/stayed-open-ended", "/left", "/left-open-ended", "/left-midway"):
        with connect(entry.port) as client:
            client.sendall(GET % path.encode())
            app.wait_for(path)
            if path.startswith("/stayed"):
                client.shutdown(socket.SHUT_WR)
                assert receive(client).endswith(b"some")
            elif path == "/left-midway":
                receive(client, len(OPEN_ENDED))
    wait_until(lambda: entry.metrics()["records_spooled"] == 10, "every record")
    entry.stop()
    bases = [record for record in records(entry.store) if record.side == "BASE"]
    assert {base.request.url.removeprefix("http://x/"): base.failure or base.response.body for base in bases} == {
        "stayed": "some",
        "stayed-open-ended": "some",
        "left": "client_left",
        "left-open-ended": "client_left",
        "left-midway": "client_left",
    }
