import os
import socket
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

PARENT = """
import sys
from neo_agent import fence
try:
    sys.exit(fence.run(sys.argv[3:], os.environ, sys.argv[1], is_network_closed=sys.argv[2] == "True"))
except fence.NoFence as error:
    sys.exit(f"No fence: {error}")
"""

# `attempt` runs a function as one request, and prints what it raised and why its pair is uncompared.
PRELUDE = """
import ctypes, errno, json, os, socket, subprocess, sys, threading
from neo_agent.fence import refusals
from neo_agent.session import Replaying, using
refusals.install()
libc = ctypes.CDLL(None, use_errno=True)

def attempt(function):
    session, error = Replaying([]), None
    with using(session), refusals.watching(session):
        try:
            function()
        except OSError as raised:
            error = errno.errorcode.get(raised.errno, type(raised).__name__)
    print(json.dumps([error, session.uncompared and session.uncompared["detail"]]), flush=True)
"""


class Fence:
    def __init__(self, root):
        self.root = root
        self.folder = root / "sockets"
        self.folder.mkdir()
        self.servers = []
        self.processes = []

    def listen(self, family, kind, address):
        server = socket.socket(family, kind)
        self.servers.append(server)
        server.bind(address)
        if kind == socket.SOCK_STREAM:
            server.listen()
        return server

    def start(self, script="", command=None, before="", is_network_closed=False, **options):
        command = command or [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
        parent = f"import os\n{textwrap.dedent(before)}\n{PARENT}"
        process = subprocess.Popen(
            [sys.executable, "-c", parent, self.folder, str(is_network_closed), *command],
            env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])},
            text=True,
            **{"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        )
        self.processes.append(process)
        return process

    def run(self, script, **options):
        process = self.start(script, **options)
        output, errors = process.communicate()
        assert process.returncode == 0, errors
        return output.splitlines()


@pytest.fixture
def fence():
    # The path of a Unix socket must be short, which pytest's own folders are not.
    with tempfile.TemporaryDirectory() as root:
        fence = Fence(Path(root))
        yield fence
        for process in fence.processes:
            process.kill()
            process.wait()
        for server in fence.servers:
            server.close()
