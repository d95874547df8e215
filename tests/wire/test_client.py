import asyncio
import hashlib
import socket

from neo.http.body_buffer import BodyBuffer
from neo.http.heads import RequestHead
from neo.http.target import parse_target
from neo.wire.client import Client
from tests.proxy.origin import reply


def test_the_refusal_of_a_copy_is_its_reply_though_the_upload_then_fails(monkeypatch):
    write = asyncio.selector_events._SelectorSocketTransport.write
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def write_and_be_refused_midway(transport, data):
            write(transport, data[:-1])
            with listener.accept()[0] as peer:
                peer.recv(1)  # Closing on the rest resets the connection.
                peer.sendall(reply(b"no", status=b"413 Too Large"))
            write(transport, data[-1:])

        monkeypatch.setattr(asyncio.selector_events._SelectorSocketTransport, "write", write_and_be_refused_midway)
        target = parse_target(f"127.0.0.1:{listener.getsockname()[1]}")
        head = RequestHead(b"PUT", b"/", [(b"Content-Length", b"2")])
        answer = asyncio.run(Client().send(target, head, b"ab", buffer=BodyBuffer(9, hashlib.sha256), timeout=60))
    assert (answer.failure, answer.body.content) == (None, b"no")
