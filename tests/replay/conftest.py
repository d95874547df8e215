import contextlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest


@contextlib.contextmanager
def _build():
    seen = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            seen.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body))
            build.max_in_flight = max(build.max_in_flight, len(seen) - build.answered)
            time.sleep(build.delay)
            build.answered += 1
            self.send_response(302 if self.path == "/moved" else 200)
            self.send_header("Location", "/elsewhere")
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(build.body)))
            self.end_headers()
            self.wfile.write(build.body if self.command != "HEAD" else b"")

        do_GET = do_POST = do_HEAD = answer

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        build = SimpleNamespace(url=url, seen=seen, body=b'{"price": 1}', delay=0, max_in_flight=0, answered=0)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield build
        server.shutdown()


@pytest.fixture
def base():
    with _build() as build:
        yield build


@pytest.fixture
def new():
    with _build() as build:
        yield build


@pytest.fixture
def bystander():
    with _build() as build:
        yield build
