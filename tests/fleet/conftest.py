import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Application(ThreadingHTTPServer):
    """Answers with `status`, but always with 200 at /healthz. It records the paths that were requested."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status = 200
        self.paths = []
        self.tagged = []
        self.address = f"127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        if "RequestMirrorId" in self.headers:
            self.server.tagged.append(self.path)
        self.send_response(200 if self.path == "/healthz" else self.server.status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def an_application():
    servers = []

    def an_application():
        servers.append(Application())
        threading.Thread(target=servers[-1].serve_forever, args=(0.05,), daemon=True).start()
        return servers[-1]

    yield an_application
    for server in servers:
        server.shutdown()
        server.server_close()
