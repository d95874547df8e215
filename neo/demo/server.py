"""Runs a small HTTP server in a thread, for the demo's services."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from neo.http.urls import split_url


class Request(NamedTuple):
    path: str
    query: dict[str, str]
    headers: Message


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    body: str


def json_response(value: Any, status: int = 200) -> Response:
    return Response(status, {"Content-Type": "application/json"}, json.dumps(value))


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serve(handle: Callable[[Request], Response]) -> Iterator[str]:
    """Serve on a free loopback port, and yield the URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            url = split_url(self.path)
            response = handle(Request(url.path, dict(parse_qsl(url.query)), self.headers))
            body = response.body.encode()
            self.send_response(response.status)
            for name, value in (response.headers | {"Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
