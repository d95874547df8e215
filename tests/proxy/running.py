"""A real `neo proxy`, and the ways in which tests talk to it."""

import contextlib
import http.client
import re
import socket
import sys
import textwrap
import threading
import urllib.request
from collections import Counter
from pathlib import Path

import psutil

from neo.storage import list_segments, open_store, read_losses, read_segment
from tests.support.processes import NEO, free_port, is_listening, wait_until

SECRET = "one-secret-for-all-hosts"
_TAG = re.compile(rb"(?im)^(RequestMirror\w+: .*|baggage: neo=.*|X-Tracking: nocache=true)\r\n")


class Proxy:
    """Its settings are in an env file, so a test can change them. Keyword arguments are MIRROR_* variables."""

    def __init__(self, start, folder, upstream, *flags, rules="", env=None, program=NEO, **settings):
        self.port, self.metrics_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env_file, self.rules_file = folder / f"{self.port}.env", folder / f"{self.port}.toml"
        self.store = str(settings.pop("store", folder / "store"))
        self.settings = {
            "enabled": "true",
            "percentage": 100,
            "secret": SECRET,
            "response_dispatch_path": self.store,
            "spool_dir": folder / f"spool-{self.port}",
            "config": self.rules_file,
        }
        self.rules_file.write_text(rules)
        self.set(**settings)
        command = [*program, "proxy", "--listen", f"127.0.0.1:{self.port}", "--upstream", upstream, *flags]
        command += ["--metrics", f"127.0.0.1:{self.metrics_port}", "--env-file", self.env_file]
        self._start = lambda: start(command, env=env, cwd=folder)
        self.process = self._start()

    def ready(self):
        wait_until(lambda: is_listening(self.port) or self.process.poll() is not None, "the proxy to listen")
        assert self.process.poll() is None, self.process.log
        return self

    def start_again(self):
        self.process = self._start()
        return self.ready()

    def set(self, **settings):
        self.settings |= settings
        lines = [f"MIRROR_{name.upper()}={value}\n" for name, value in self.settings.items() if value is not None]
        self.env_file.write_text("".join(lines))

    def get(self, path="/", headers=None, method="GET", body=None):
        return get(self.port, path, headers, method, body)

    def metrics(self):
        """By name without `neo_` and `_total`, and by `name:cause`."""
        text = urllib.request.urlopen(f"http://127.0.0.1:{self.metrics_port}/metrics", timeout=60).read().decode()
        found = Counter()
        for name, cause, value in re.findall(r'(?m)^neo_(\w+?)(?:_total)?(?:\{cause="(\w+)"\})? (\S+)$', text):
            found[name] += float(value)
            if cause:
                found[f"{name}:{cause}"] = float(value)
        return found

    def settled(self, twice=0):
        """The metrics, once they add up with nothing under way. `twice` records may count as spooled and dropped."""

        def adding_up():
            m = self.metrics()
            return (
                m["requests_seen"] == m["requests_passed"] + m["requests_recorded"] + m["requests_sampled"]
                and m["requests_sampled"] == m["copies_sent"] + m["copies_dropped"]
                and 0 <= m["records_spooled"] + m["records_dropped"] - m["records_captured"] <= twice
                and m["copies_in_flight"] == 0
                and m
            )

        try:
            return wait_until(adding_up, "the metrics to add up")
        except AssertionError as error:
            error.add_note(str(+self.metrics()))
            raise

    def wait_for_log(self, text, count=1):
        wait_until(lambda: self.process.log.count(text) >= count, f"the log to say {text!r}")

    def stop(self):
        assert self.process.stop() == 0, self.process.log
        assert "Traceback" not in self.process.log
        assert "a fault in" not in self.process.log, self.process.log

    def workers(self):
        return [worker for worker in psutil.Process(self.process.pid).children() if is_alive(worker)]

    def family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def peak_megabytes(self):
        """The sum of each process's highest resident size, with shared pages counted for each."""
        statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in self.family()]
        return sum(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) for status in statuses) / 1024


def patched_neo(code):
    """`neo`, after some code that plants a fault which cannot be caused from outside."""
    return [sys.executable, "-c", f"{textwrap.dedent(code)}\nfrom neo.cli import main\nmain()"]


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def records(address):
    store = open_store(address)
    return [record for segment in list_segments(store) for record in read_segment(store, segment)]


def losses(address):
    found = Counter()
    for loss in read_losses(open_store(address), None, None):
        found[loss.cause] += loss.count
    return found


def get(port, path="/", headers=None, method="GET", body=None):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        response.body = response.read()
        return response


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=60)


def receive(connection, length=None):
    """That many bytes, or all until the connection closes."""
    data = bytearray()
    while len(data) != length and (more := connection.recv(length - len(data) if length else 65536)):
        data += more
    return bytes(data)


def untagged(raw):
    return _TAG.sub(b"", bytes(raw))


class Load:
    """Clients that keep asking, on kept connections, until the block ends. `failures` holds what went wrong."""

    def __init__(self, port, clients=4, pause=0.005, body=b"ok", most=50_000):
        self.answered = []
        self.failures = []
        self._most = most
        self._done = threading.Event()
        self._threads = [
            threading.Thread(target=self._ask, args=(port, number, pause, body)) for number in range(clients)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        for thread in self._threads:
            thread.join()

    def wait_for_more(self, count):
        goal = len(self.answered) + count
        wait_until(lambda: len(self.answered) >= goal, f"{count} more replies")

    def _ask(self, port, client, pause, body):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            for number in range(self._most):
                if self._done.wait(pause):
                    return
                path = f"/load/{client}/{number}"
                try:
                    connection.request("GET", path)
                    response = connection.getresponse()
                    got = response.status, response.read()
                except (OSError, http.client.HTTPException) as error:
                    connection.close()
                    got = error
                self.answered.append(path) if got == (200, body) else self.failures.append(got)
