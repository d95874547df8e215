"""Prints the CPU that `neo-agent record` adds to the shop's requests.

    python -m benchmarks.sandbox.overhead [--venv VENV] [--rounds 12] [--shoppers 4]

Four copies of the shop run under gunicorn, each with its own database: alone, alone again (which shows the noise), with
the agent and no request sampled, and with the agent and every request sampled. The same shoppers visit all four. The
copies take turns request by request, in a shuffled order, so each meets the machine in the same state.

A request's cost is the CPU time of the whole worker process, user and system, until its next request. So it includes
the thread that seals and sends, and the garbage collector. Each capture must arrive whole. Every round starts new
processes with another hash seed, and its first shopper only warms them up. A figure is the mean of the rounds' ratios
to the shop alone, with its 95% confidence interval.

It needs what `benchmarks.sandbox` needs. Without --venv it installs the shop's requirements into a temporary one.
"""

import argparse
import contextlib
import http.client
import os
import queue
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from benchmarks.visits.shop import SHOP, Shop, open_shop
from neo.http.agent import CAPTURE_PATH, capture_header
from neo.sandbox.envelope import Capture, EnvelopeKey
from tests.proxy.running import SECRET
from tests.support.processes import free_port, processes

ALONE, CONTROL, UNSAMPLED, SAMPLED = SIDES = "alone", "alone again", "unsampled", "sampled"
PARTS: dict[str, Callable[[str], bool]] = {
    "whole visit": lambda _: True,
    "checkout": lambda request: " /checkout/" in request,
    "placing the order": lambda request: request == "POST /checkout/preview/",
}
_DEADLINE = 300


class Side:
    """One copy of the shop, and the CPU seconds of each of its requests."""

    def __init__(self, name: str, port: int, master: int) -> None:
        self.name, self._port, self._master = name, port, master
        self.captures: queue.Queue[bytes] = queue.Queue()
        self._order = random.Random(0)
        self._turns: threading.Barrier | None = None
        self._marks: list[tuple[str, float]] = []

    def load(self) -> None:
        """The first request loads the application, which may take longer than a shopper waits."""
        urllib.request.urlopen(f"http://127.0.0.1:{self._port}/catalogue/", timeout=_DEADLINE).close()

    def start_counting(self, turns: threading.Barrier) -> None:
        self._turns = turns
        self._marks.clear()

    def costs(self) -> Counter[str]:
        costs = Counter[str]()
        ends = [*(seconds for _, seconds in self._marks[1:]), self._cpu_seconds()]
        for (request, start), end in zip(self._marks, ends, strict=True):
            costs.update({part: end - start for part, includes in PARTS.items() if includes(request)})
        return costs

    def _cpu_seconds(self) -> float:
        workers = Path(f"/proc/{self._master}/task/{self._master}/children").read_text().split()
        # This is the number that clock_getcpuclockid(3) gives for a process.
        return sum(time.clock_gettime(~int(worker) << 3 | 2) for worker in workers)

    def forward(self, visitor: BaseHTTPRequestHandler, body: bytes) -> tuple[http.client.HTTPResponse, bytes]:
        """All sides draw the same order of turns. While they warm up, none waits for another."""
        if not self._turns:
            return self._send(visitor, body)
        self._turns.wait()
        for name in self._order.sample(SIDES, len(SIDES)):
            if name == self.name:
                answer = self._send(visitor, body)
            self._turns.wait()
        return answer

    def _send(self, visitor: BaseHTTPRequestHandler, body: bytes) -> tuple[http.client.HTTPResponse, bytes]:
        headers: dict[Any, Any] = dict(visitor.headers)
        request_id, secret = uuid.uuid4().hex, SECRET.encode()
        if self.name == SAMPLED:
            address = "{}:{}".format(*visitor.connection.getsockname())
            headers.update([capture_header(secret, request_id, address, visitor.command.encode(), time.time())])
        self._marks.append((f"{visitor.command} {visitor.path}", self._cpu_seconds()))
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=_DEADLINE)) as connection:
            connection.request(visitor.command, visitor.path, body or None, headers)
            response = connection.getresponse()
            content = response.read()
        if self.name == SAMPLED:
            sealed = self.captures.get(timeout=_DEADLINE)
            if lost := EnvelopeKey(secret).open("capture", request_id, sealed, Capture, time.time()).lost:
                raise RuntimeError(f"A capture was lost: {lost}")
        return response, content


@contextlib.contextmanager
def _relay(side: Side) -> Iterator[str]:
    """Stand in for the entry, and yield its URL."""

    class Relay(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.path.startswith(CAPTURE_PATH.decode()):
                side.captures.put(body)
                self.send_response_only(204)
                self.end_headers()
                return
            response, content = side.forward(self, body)
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() not in ("content-length", "transfer-encoding"):
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def run_round(shop: Shop, number: int, shoppers: int) -> dict[str, Counter[str]]:
    """Return the CPU seconds of each side, for each part of a visit."""
    os.environ.update(PYTHONHASHSEED=str(number + 1), THINK="0")
    with processes() as start, contextlib.ExitStack() as stack:
        files = [shop.folder / name for name in ("ledger", "cert.pem", "key.pem")]
        start([shop.python, SHOP / "payments.py", payments := free_port(), *files], payments)
        sides = []
        for database, name in enumerate(SIDES):
            shop.restore(database)
            agent = "record" if name in (UNSAMPLED, SAMPLED) else ""
            port, server = shop.serve(start, database, shop.build(""), f"https://127.0.0.1:{payments}", agent)
            sides.append(Side(name, port, server.pid))
        with ThreadPoolExecutor(len(sides)) as pool:
            list(pool.map(Side.load, sides))
        urls = [stack.enter_context(_relay(side)) for side in sides]

        def visit(count: int) -> None:
            for driver in [start([shop.python, "-B", SHOP / "drive.py", url, count]) for url in urls]:
                if driver.wait():
                    raise RuntimeError(f"A shopper got an error: {driver.log}")

        visit(1)
        turns = threading.Barrier(len(SIDES), timeout=_DEADLINE)
        for side in sides:
            side.start_counting(turns)
        visit(shoppers)
        return {side.name: side.costs() for side in sides}


def _added(rounds: list[dict[str, Counter[str]]], side: str, part: str) -> str:
    """The interval is that of Student's t, by a series that is good for five rounds or more."""
    ratios = [100 * (each[side][part] / each[ALONE][part] - 1) for each in rounds]
    freedom = len(ratios) - 1
    error = (1.96 + 2.37 / freedom + 3.5 / freedom**2) * statistics.stdev(ratios) / len(ratios) ** 0.5
    return f"{statistics.mean(ratios):+.1f}% ± {error:.1f}"


def _install_shop(venv: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    requirements = ["--requirement", str(SHOP / "requirements.txt"), "cryptography"]
    subprocess.run([venv / "bin" / "python", "-m", "pip", "install", "--quiet", *requirements], check=True)
    return venv


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--venv", type=Path)
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--shoppers", type=int, default=4, choices=range(1, 9), help="in each round")
    options = parser.parse_args()
    if options.rounds < 5:
        parser.error("a confidence interval needs five rounds or more")
    if not SHOP.exists():
        print(f"Skipped, since there is no {SHOP}.")
        return
    with tempfile.TemporaryDirectory() as folder:
        venv = options.venv.absolute() if options.venv else _install_shop(Path(folder, "venv"))
        with open_shop(venv, Path(folder)) as shop:
            rounds = [run_round(shop, number, options.shoppers) for number in range(options.rounds)]
    for part in PARTS:
        alone = 1000 * statistics.mean(each[ALONE][part] for each in rounds) / options.shoppers
        print(
            f"{part}: {alone:.0f} ms alone", *(f"{side} {_added(rounds, side, part)}" for side in SIDES[1:]), sep="; "
        )


if __name__ == "__main__":
    main()
