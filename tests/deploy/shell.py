"""Runs a job's shell text. Its `neo` is the real command line, run in this process, which saves the start-up."""

import contextlib
import os
import socket
import subprocess
import tempfile
from pathlib import Path
from unittest.mock import patch

from click.testing import CliRunner

from neo.batch.execution.executor import open_executor
from neo.cli import main

BIN = Path(__file__).parent / "bin"
PATH = f"{BIN}{os.pathsep}{os.environ['PATH']}"


def run_shell(*command, env, cwd=None):
    ours, theirs = socket.socketpair()
    with tempfile.TemporaryDirectory() as name, ours, ours.makefile() as calls, Path(name, "log").open("w+") as log:
        given = {"PATH": PATH, "CALL_FOLDER": name, "CALL_SOCKET": theirs.fileno()} | env
        environ = os.environ | {key: str(value) for key, value in given.items()}
        with theirs:
            shell = subprocess.Popen(command, env=environ, cwd=cwd, stdout=log, stderr=log, pass_fds=[theirs.fileno()])
        for _ in calls:
            ours.sendall(b"%d\n" % run_neo(Path(name)))
        return subprocess.CompletedProcess(command, shell.wait(), Path(log.name).read_text())


def run_neo(folder):
    environ = dict(pair.split("=", 1) for pair in (folder / "env").read_text().split("\0")[:-1])
    with (
        contextlib.chdir(environ["PWD"]),
        patch("neo.batch.run.open_executor", lambda *_: open_executor(0, None)),
    ):
        arguments = (folder / "arguments").read_text().split("\0")[:-1]
        result = CliRunner().invoke(main, arguments, env=environ, catch_exceptions=False)
    (folder / "output").write_text(result.output)
    return result.exit_code
