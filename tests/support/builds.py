"""Small HTTP servers in a thread, which stand for builds of an application."""

import contextlib
import json
import threading
from collections import Counter
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest


class Request(NamedTuple):
    method: str
    path: str
    headers: Message
    body: bytes


@contextlib.contextmanager
def serving(answer, tls=None):
    """Yields the URL. `answer` takes a `Request`, and returns a status, HTML text or a JSON value, and headers."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, value, headers = answer(Request(self.command, self.path, self.headers, sent))
            kind, text = ("text/html", value) if isinstance(value, str) else ("application/json", json.dumps(value))
            self.send_response_only(status)
            for name, header in {"Content-Type": kind, "Content-Length": len(text.encode()), **headers}.items():
                self.send_header(name, header)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else text.encode())

        do_POST = do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Build:
    """`answer` gets the path and how often it has been asked for, and returns a status and a JSON value."""

    def __init__(self):
        self.answer = lambda path, times: (200, {"stock": "plenty"})
        self.requests = []
        self.seen = Counter()
        """How often each method and path was asked for."""
        self.lock = threading.Lock()

    @property
    def last(self):
        return self.requests[-1]

    def handle(self, request):
        with self.lock:
            self.requests.append(request)
            self.seen[request.method, request.path] += 1
            status, value = self.answer(request.path, self.seen[request.method, request.path])
        return status, value, {"Location": "/elsewhere"} if 300 <= status < 400 else {}


@pytest.fixture
def a_build():
    with contextlib.ExitStack() as stack:

        def start():
            build = Build()
            build.url = stack.enter_context(serving(lambda request: build.handle(request)))
            return build

        yield start


@pytest.fixture
def base(a_build):
    return a_build()


@pytest.fixture
def new(a_build):
    return a_build()
