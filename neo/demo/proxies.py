"""Starts real `neo proxy` processes for the demo."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from neo.errors import NeoError

_START_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Proxy:
    port: int
    process: subprocess.Popen[bytes]

    def wait_until_listening(self) -> None:
        deadline = time.monotonic() + _START_TIMEOUT_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.02)
        raise NeoError(f"the demo's proxy on port {self.port} did not start: see proxies.log in the demo's folder")


def reserve_port() -> int:
    """Return a port in the state TIME_WAIT. The system gives it to nobody else for a while, but a proxy may bind it."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return int(listener.getsockname()[1])


@contextmanager
def run_proxy(
    port: int, upstream: str, settings: Mapping[str, str], log_descriptor: int, *flags: str
) -> Iterator[Proxy]:
    """Run a proxy. On exit it gets SIGTERM, which makes it flush every record."""
    # The user's own settings must not point the demo's traffic at their hosts.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MIRROR_")}
    with subprocess.Popen(
        [sys.executable, "-m", "neo", "proxy", "--listen", f"127.0.0.1:{port}", "--upstream", upstream, *flags],
        env={**inherited, **settings},
        stdin=subprocess.DEVNULL,
        stdout=log_descriptor,
        stderr=log_descriptor,
    ) as process:
        try:
            yield Proxy(port, process)
        finally:
            process.terminate()
