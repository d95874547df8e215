"""The command `neo-agent`."""

import argparse
import hmac
import os
import re
import shutil
import signal
import sys
import tempfile
import threading
from pathlib import Path
from typing import NoReturn

from neo_agent import (
    FOLDER_VARIABLE,
    IGNORE_VARIABLE,
    MODE_VARIABLE,
    NO_HOOK_VARIABLE,
    WRAPPED_FILE,
    __version__,
    fence,
)
from neo_agent.postgresql import broker
from neo_agent.registry import CLIENTS, say
from neo_agent.web import used_headers

_USAGE_ERROR = 2
_SECONDS_TO_LOAD = 30.0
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
    if options.mode == "record":
        _become(command, _environment(options, secret) | used_headers.share())
    return _run_sandbox(command, secret, options)


def _run_sandbox(command: list[str], secret: str, options: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="neo-agent-") as folder:
        if options.read_from:
            try:
                broker.start(options.read_from, folder)
            except broker.BrokerError as error:
                _fail(str(error))
        # The broker has by now dropped the variables that hold its URL.
        environment = _environment(options, secret) | {
            FOLDER_VARIABLE: folder,
            IGNORE_VARIABLE: "\n".join(options.ignore),
        }
        reminder = threading.Timer(_SECONDS_TO_LOAD, _warn_if_unwrapped, [folder])
        reminder.start()
        try:
            return fence.run(command, environment, folder, options.network_is_closed)
        except fence.NoFence as error:
            _fail(
                f"The sandbox has no fence, and does not start: {error}. "
                "If other means keep N+1 from every service, say so with --network-is-closed."
            )
        finally:
            reminder.cancel()


def _warn_if_unwrapped(folder: str) -> None:
    """A process in which the agent never started cannot say this itself."""
    if not Path(folder, WRAPPED_FILE).exists():
        say(
            f"After {_SECONDS_TO_LOAD:g} s the agent has found no application, so the command may be serving plain "
            "requests. Its Python must read PYTHONPATH (no -I, -E or -S). Under a server other than gunicorn and "
            "uvicorn, add: application = neo_agent.wsgi(application), or neo_agent.asgi(application)."
        )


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
            mode.add_argument(
                "--network-is-closed",
                action="store_true",
                help="start even where the kernel offers no fence, since N+1 can reach no service anyway",
            )
            mode.add_argument(
                "--ignore",
                action="append",
                default=[],
                type=_address,
                metavar="HOST:PORT",
                help="a sink of metrics or logs: N+1 does not reach it, and trying costs no pair; can be repeated",
            )
        mode.add_argument(
            "--no-hook",
            action="append",
            default=[],
            choices=CLIENTS,
            metavar="LIBRARY",
            help=f"treat this client as one that the agent does not know: {', '.join(CLIENTS)}; can be repeated",
        )
        mode.add_argument("command", nargs=argparse.REMAINDER, help="the server's own command, after --")
    return parser


def _address(text: str) -> str:
    if not re.fullmatch(r"[^\s/]+:[1-9]\d{0,4}|/.+", text):
        raise argparse.ArgumentTypeError(f'"{text}" is no address: give HOST:PORT, or the full path of a Unix socket')
    return text


def _environment(options: argparse.Namespace, secret: str) -> dict[str, str]:
    # With one seed N and N+1 walk a set of strings in the same order, and so write the same `IN (...)`.
    # It comes from the secret, since a visitor who knew it could send keys that collide.
    seed = int.from_bytes(hmac.digest(os.fsencode(secret), b"hash seed", "sha256")[:4]) or 1
    return {
        **os.environ,
        MODE_VARIABLE: options.mode,
        NO_HOOK_VARIABLE: "\n".join(options.no_hook),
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
    say(message)
    sys.exit(_USAGE_ERROR)
