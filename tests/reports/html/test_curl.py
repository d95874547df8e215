import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from neo.delta import SampleRequest
from neo.reports.html.curl import curl_command
from tests.support.programs import program

SHELL_SYNTAX = 'it\'s "$(touch pwned)" `touch pwned`; \\ !! é'


@pytest.fixture
def origin():
    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.server.seen.append((self.command, self.path, self.headers, body))
            self.send_response(204)
            self.end_headers()

        do_GET = do_HEAD = do_POST = do_PUT = answer

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def run(shell, request, folder):
    program("curl")
    line = curl_command(request)
    assert line.isprintable()
    subprocess.run([program(shell), "-c", line], cwd=folder, env={"PATH": "/usr/bin:/bin"}, check=True, timeout=60)


@pytest.mark.parametrize(
    ("method", "body"),
    [("GET", ""), ("HEAD", ""), ("POST", "@secret"), ("PUT", f"{SHELL_SYNTAX}\n\x1b[2J\t1"), ("GET", "{}")],
)
def test_the_line_sends_the_same_request_and_runs_nothing_else(origin, tmp_path, method, body):
    (tmp_path / "secret").write_text("X-Secret: leaked")
    path = "/a/../b?q=[1-3]&r={x,y}&s='$(touch${IFS}pwned)'"
    headers = [
        ("X-Note", SHELL_SYNTAX),
        ("X-Empty", ""),
        ("@secret", ""),
        ("Content-Length", "999"),
        ("X-Two", "a\r\nX-B: c"),
    ]
    run("bash", SampleRequest(method=method, url=origin.url + path, headers=headers, body=body), tmp_path)

    ((seen_method, seen_path, seen_headers, seen_body),) = origin.seen
    assert (seen_method, seen_path, seen_body.decode()) == (method, path, body)
    assert seen_headers["X-Note"].encode("latin-1").decode() == SHELL_SYNTAX
    assert (seen_headers["X-Empty"], seen_headers["X-Secret"], seen_headers["X-B"]) == ("", None, None)
    assert [file.name for file in tmp_path.iterdir()] == ["secret"]


def test_a_plain_posix_shell_runs_nothing_either(origin, tmp_path):
    run("sh", SampleRequest(method="POST", url=origin.url, body="\n'; touch pwned; '"), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("method", "url"), [("GET", "file:///secret"), ("GET", "-o/tmp/x"), ("GET /\r\n", "http://a/")]
)
def test_what_is_not_an_http_request_gets_no_line(method, url):
    assert curl_command(SampleRequest(method=method, url=url)) is None
