"""Runs a small HTTP server in a thread for each of the demo's services, and lets them call each other."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from email.message import Message
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from neo.http.tag import ID_HEADER, PARENT_HEADER, SIDE_HEADER
from neo.http.urls import split_url

_TAG_HEADERS = (ID_HEADER, SIDE_HEADER, PARENT_HEADER)


class Request(NamedTuple):
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: str


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    body: str


def json_response(value: Any, status: int = 200) -> Response:
    return Response(status, {"Content-Type": "application/json"}, json.dumps(value))


def call(serving: Request, url: str, path: str, json_body: str | None = None) -> Any:
    """Call another service, and pass on the tag of the request that is being served."""
    headers = {name: serving.headers[name] for name in _TAG_HEADERS if name in serving.headers}
    if json_body:
        headers["Content-Type"] = "application/json"
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection:
        connection.request("POST" if json_body else "GET", path, json_body, headers)
        return json.load(connection.getresponse())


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
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            response = handle(Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, sent))
            body = response.body.encode()
            self.send_response(response.status)
            for name, value in (response.headers | {"Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self) -> None:
            self.do_GET()

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
