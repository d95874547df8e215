"""The command `neo-agent`."""

import argparse
import hmac
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

from neo_agent import MODE_VARIABLE, __version__, fence
from neo_agent.postgresql import broker
from neo_agent.web import used_headers

_USAGE_ERROR = 2
_BOOT_FOLDER = str(Path(__file__).resolve().parent / "boot")


def main() -> int:
    options = _parser().parse_args()
    command = options.command[options.command[:1] == ["--"] :]
    if not command:
        _fail(f"There is no command to run. Give it after --, as in: neo-agent {options.mode} -- gunicorn shop.wsgi")
    if not (secret := os.environ.get("MIRROR_SECRET", "").strip()):
        _fail("MIRROR_SECRET is not set. Give the agent the same secret as the entry's proxy.")
    if not shutil.which(command[0]):
        _fail(f'"{command[0]}" is not a program on PATH. Is the virtual environment of the application active?')
    if MODE_VARIABLE in os.environ:
        _fail(f"This already runs under `neo-agent {os.environ[MODE_VARIABLE]}`. Use one agent for one application.")
    environment = _environment(options.mode, secret)
    if options.mode == "record":
        _become(command, environment | used_headers.share())
    with tempfile.TemporaryDirectory(prefix="neo-agent-") as folder:
        if options.read_from:
            try:
                broker.start(options.read_from, folder)
            except broker.BrokerError as error:
                _fail(str(error))
        return fence.run(command, _environment(options.mode, secret) | {"NEO_AGENT_SOCKETS": folder}, folder)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="neo-agent",
        description="Runs a Python web application for Neo's sandbox. It needs the entry's MIRROR_SECRET.",
        epilog="Example: neo-agent record -- gunicorn shop.wsgi",
    )
    parser.add_argument("--version", action="version", version=f"neo-agent {__version__}")
    modes = parser.add_subparsers(dest="mode", required=True)
    for name, purpose in [
        ("record", "Run build N, and capture the requests that the entry samples."),
        ("sandbox", "Run build N+1 inside a fence, and answer its calls from N's captures."),
    ]:
        mode = modes.add_parser(
            name, help=purpose, description=purpose, epilog=f"Example: neo-agent {name} -- gunicorn shop.wsgi"
        )
        if name == "sandbox":
            mode.add_argument("--read-from", metavar="POSTGRES_URL", help="for reads that N did not make")
        mode.add_argument("command", nargs=argparse.REMAINDER, help="the server's own command, after --")
    return parser


def _environment(mode: str, secret: str) -> dict[str, str]:
    # With one seed N and N+1 walk a set of strings in the same order, and so write the same `IN (...)`.
    # It comes from the secret, since a visitor who knew it could send keys that collide.
    seed = int.from_bytes(hmac.digest(os.fsencode(secret), b"hash seed", "sha256")[:4]) or 1
    return {
        **os.environ,
        MODE_VARIABLE: mode,
        "PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED") or str(seed),
        "PYTHONPATH": os.pathsep.join(filter(None, [_BOOT_FOLDER, os.environ.get("PYTHONPATH")])),
    }


def _become(command: list[str], environment: dict[str, str]) -> NoReturn:
    """Replaces this process, so that a supervisor's signals and the exit code are the server's own."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        _fail(f'"{command[0]}" cannot be run: {error.strerror}.')


def _fail(message: str) -> NoReturn:
    print(f"neo-agent: {message}", file=sys.stderr)
    sys.exit(_USAGE_ERROR)
