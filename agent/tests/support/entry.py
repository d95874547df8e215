"""Stands in for Neo's entry, and starts real servers under `neo-agent`.

with Entry() as entry, serving(
    Server("record", gunicorn("shop:application"), DATABASE=url),
    Server("sandbox", gunicorn("shop:application"), DATABASE=url),
) as (base, new):
    pair = entry.mirror(base, new, "/checkout", "POST", body=b"...")
    assert pair.reply["body"] == pair.response.body

The applications are modules in tests/apps.
"""

import contextlib
import hmac
import http.client
import os
import queue
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from neo_agent.envelope import CONTENT_TYPE, Keys

SECRET = "the secret of the agent's tests, long enough"
AGENT = Path(__file__).parents[2]
APPS = AGENT / "tests" / "apps"
DEADLINE = 90


def gunicorn(application, *flags):
    return [sys.executable, "-m", "gunicorn", "--bind", "127.0.0.1:0", "--no-control-socket", *flags, application]


def uvicorn(application, *flags):
    return [sys.executable, "-m", "uvicorn", "--host", "127.0.0.1", "--port", "0", *flags, application]


def agent_environment(**variables):
    return {**os.environ, "MIRROR_SECRET": SECRET, "PYTHONPATH": f"{AGENT}:{APPS}", **variables}


def wait_until(condition, what):
    deadline = time.monotonic() + DEADLINE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.02)
    return result


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Server:
    """Starts `neo-agent MODE [FLAGS] -- COMMAND`. The command prints "http://127.0.0.1:PORT" once it is bound."""

    def __init__(self, mode, command, flags=(), **variables):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-m", "neo_agent", mode, *flags, "--", *command],
            env=agent_environment(**variables),
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )
        self.port = None

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def wait_for(self, pattern):
        """The first match of a pattern in the log."""

        def find():
            has_ended = self.process.poll() is not None
            found = re.search(pattern, self.log)
            assert found or not has_ended, self.log
            return found

        return wait_until(find, pattern)

    def wait(self):
        self.port = int(self.wait_for(r"http://127\.0\.0\.1:(\d+)\s")[1])

        def is_listening():
            assert self.process.poll() is None, self.log
            with contextlib.suppress(ConnectionRefusedError), contextlib.closing(self.connect()):
                return True

        wait_until(is_listening, "the server's port")

    def connect(self):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE)
        connection.connect()
        return connection

    def request(self, target, method="GET", headers=None, body=None):
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, target, body, headers or {})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())

    def stop(self):
        """A sandbox's command is in a group of its own, so `neo-agent` gets the time to pass the signal on."""
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(DEADLINE)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._log.close()


@contextlib.contextmanager
def serving(*servers):
    """Waits for servers that start side by side, and stops them afterwards."""
    with contextlib.ExitStack() as stack:
        for server in servers:
            stack.callback(server.stop)
        for server in servers:
            stack.callback(server.process.terminate)
        for server in servers:
            server.wait()
        yield servers


class Recorded(NamedTuple):
    id: str
    request: dict
    response: Response
    capture: dict


class Pair(NamedTuple):
    response: Response
    capture: dict
    reply: dict


class Entry:
    def __init__(self, secret=SECRET):
        self.keys = Keys(secret)
        self._secret = secret
        self.captures = captures = defaultdict(queue.Queue)

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                sealed = self.rfile.read(int(self.headers["Content-Length"]))
                captures[self.path.removeprefix("/.neo/capture/")].put(sealed)
                self.send_response_only(204)
                self.end_headers()

        self._listener = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._listener.server_port}"

    def __enter__(self):
        threading.Thread(target=self._listener.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown()
        self._listener.server_close()

    def sign(self, request_id=None, method="GET", address=None, seconds=DEADLINE):
        """The header that asks for a capture."""
        words = f"{request_id or uuid.uuid4().hex} {int(time.time()) + seconds} {address or self.address}"
        key = hmac.digest(self._secret.encode(), b"capture", "sha256")
        return {"RequestMirrorCapture": f"{words} {hmac.digest(key, f'{words} {method}'.encode(), 'sha256').hex()}"}

    def record(self, base, target, method="GET", headers=None, body=b""):
        """Sends N a sampled request, and waits for its capture."""
        request_id = uuid.uuid4().hex
        arriving = self.captures[request_id]
        headers = {"Host": "shop.test", **({"Content-Length": str(len(body))} if body else {}), **(headers or {})}
        response = base.request(target, method, headers | self.sign(request_id, method), body or None)
        capture = self.keys.open("capture", request_id, arriving.get(timeout=DEADLINE))
        request = {"method": method, "target": target, "headers": list(headers.items()), "body": body}
        return Recorded(request_id, request, response, capture)

    def envelope(self, recorded, **changes):
        request = self.keys.seal("request", recorded.id, recorded.request | changes)
        return len(request).to_bytes(4) + request + self.keys.seal("capture", recorded.id, recorded.capture)

    def replay(self, new, recorded, **changes):
        """N+1's reply. With `target="/other"` one application can play both a build and its change."""
        headers = {"Content-Type": CONTENT_TYPE}
        response = new.request(f"/.neo/sandbox/{recorded.id}", "POST", headers, self.envelope(recorded, **changes))
        assert response.status == 200, (response, new.log)
        return self.keys.open("reply", recorded.id, response.body)

    def mirror(self, base, new, *request, **options):
        recorded = self.record(base, *request, **options)
        return Pair(recorded.response, recorded.capture, self.replay(new, recorded))
