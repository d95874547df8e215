"""The real Feathers application in `feathers/`, installed from npm on first use."""

import fcntl
import json
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from tests.support.processes import free_port
from tests.support.programs import program

FOLDER = Path(__file__).parent / "feathers"
ACCOUNTS = [{"email": f"user{number}@shop.test", "password": f"correct horse {number}"} for number in (1, 2, 3)]


def install():
    manifest, installed = FOLDER / "package.json", FOLDER / "node_modules" / ".installed.json"
    with manifest.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Several test processes may get here at once.
        if not installed.exists() or installed.read_text() != manifest.read_text():
            flags = ["--no-package-lock", "--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts"]
            done = subprocess.run([program("npm"), "install", *flags], cwd=FOLDER, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            installed.write_text(manifest.read_text())


class Feathers:
    def __init__(self, start, *arguments, env=None):
        install()
        port = free_port()
        self.process = start([program("node"), FOLDER / "server.js", port, *arguments], port=port, env=env)
        self.url = f"http://127.0.0.1:{port}"

    def counts(self):
        """Logins by strategy, calls of `trouble` by kind, and open `sockets`."""
        with build_opener(ProxyHandler({})).open(f"{self.url}/counts", timeout=60) as answer:
            return json.load(answer)
