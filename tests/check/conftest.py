import contextlib
import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from neo.batch.execution.executor import open_executor
from neo.cli import main


@contextlib.contextmanager
def _build():
    """`answer` gets the path and how often it has been asked for, and returns a status and a JSON value."""
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            with lock:
                build.seen[self.command, self.path] += 1
                build.last = SimpleNamespace(path=self.path, headers=self.headers, body=sent)
                status, value = build.answer(self.path, build.seen[self.command, self.path])
            body = json.dumps(value).encode()
            self.send_response_only(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        build = SimpleNamespace(url=url, seen=Counter(), answer=lambda path, times: (200, {"stock": "plenty"}))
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
def run(tmp_path, monkeypatch):
    """Runs a command in this process, and without worker processes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("neo.batch.run.open_executor", lambda *_: open_executor(0, None))
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture
def check(run, tmp_path, base, new):
    def check_lines(lines, *flags):
        (tmp_path / "urls.txt").write_text("\n".join(lines))
        return run("check", "urls.txt", "--base", base.url, "--new", new.url, "-o", "out", *flags)

    return check_lines
