"""Tells a request on N+1 that the fence refused something while it ran.

The supervisor logs each refusal with the thread that tried. A Python client's attempt is charged to its own request,
and one on a server's thread to the requests of that thread. Any other, such as a child process's, cannot be traced
to one request, so it is charged to all that the process is running.
"""

import functools
import os
import re
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from neo_agent import IGNORE_VARIABLE
from neo_agent.fence import ignored
from neo_agent.session import Replaying, current

LOG_VARIABLE = "NEO_AGENT_REFUSALS"
LOOKUP = "look up a host's name"

_MAX_ANCESTORS = 8
_COUNT = struct.Struct("Q")
_ENTRY = struct.Struct(f"I{_MAX_ANCESTORS}I16s200s")
_SLOTS = 4096


class Refusal(NamedTuple):
    number: int
    thread: int
    # The process that tried, then its parent, and so on.
    processes: tuple[int, ...]
    program: str
    attempt: str


class RefusalLog:
    """A file of fixed size: the count of all refusals, then the latest ones in a ring. Only the supervisor writes."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    @classmethod
    def create(cls, path: Path) -> "RefusalLog":
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
        os.write(descriptor, bytes(_COUNT.size + _SLOTS * _ENTRY.size))
        return cls(descriptor)

    def count(self) -> int:
        return int(_COUNT.unpack(os.pread(self._descriptor, _COUNT.size, 0))[0])

    def append(self, thread: int, attempt: str) -> None:
        number, program = self.count(), b""
        processes, process = [0] * _MAX_ANCESTORS, thread
        with suppress(OSError):  # The line of parents ends at process 0.
            for index in range(_MAX_ANCESTORS):
                status = dict(re.findall(rb"(\w+):\t(.*)", Path(f"/proc/{process}/status").read_bytes()))
                program = program or status[b"Name"]
                processes[index], process = int(status[b"Tgid"]), int(status[b"PPid"])
        os.pwrite(self._descriptor, _ENTRY.pack(thread, *processes, program, os.fsencode(attempt)), _offset(number))
        os.pwrite(self._descriptor, _COUNT.pack(number + 1), 0)

    def since(self, mark: int) -> Iterator[Refusal]:
        count = self.count()
        for number in range(max(mark, count - _SLOTS), count):
            thread, *processes, program, attempt = _ENTRY.unpack(
                os.pread(self._descriptor, _ENTRY.size, _offset(number))
            )
            yield Refusal(number, thread, tuple(processes), _text(program), _text(attempt))


def _offset(number: int) -> int:
    return _COUNT.size + number % _SLOTS * _ENTRY.size


def _text(padded: bytes) -> str:
    return padded.rstrip(b"\0").decode(errors="replace")


_log: RefusalLog | None = None
# The threads on which the server runs requests.
_server_threads: set[int] = set()
# For each slot of the log, the number of the last refusal that is harmless or has been charged to its request.
_settled: dict[int, int] = {}


def install() -> None:
    """Call this once as a sandboxed process starts. Where there is no fence it does nothing."""
    global _log
    if _log or not (path := os.environ.get(LOG_VARIABLE)):
        return
    _log = RefusalLog(os.open(path, os.O_RDONLY))
    for name in "connect", "connect_ex", "sendto":
        setattr(socket.socket, name, _charging(_log, getattr(socket.socket, name)))
    # To sort its results, getaddrinfo() connects a UDP socket to each of them, and sends nothing.
    socket.getaddrinfo = _charging(_log, socket.getaddrinfo, only=LOOKUP)
    # Mail libraries ask once for the host's full name. This is the answer that a failed lookup would give.
    socket.getfqdn = lambda name="": name or socket.gethostname()
    if addresses := os.environ.get(IGNORE_VARIABLE):
        ignored.install(addresses.splitlines())


def _charging(log: RefusalLog, function: Callable[..., Any], only: str | None = None) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        mark, thread, session = log.count(), threading.get_native_id(), current()
        try:
            return function(*arguments, **options)
        finally:
            for refusal in (each for each in log.since(mark) if each.thread == thread):
                if only and refusal.attempt != only:
                    _settled[refusal.number % _SLOTS] = refusal.number
                elif isinstance(session, Replaying):
                    _settled[refusal.number % _SLOTS] = refusal.number
                    _charge(session, refusal)

    return call


@contextmanager
def watching(session: Replaying) -> Iterator[None]:
    """Leaves the pair uncompared if the fence refuses something for it. Enter it on the server's thread."""
    if _log is None:
        yield
        return
    mark, thread, process = _log.count(), threading.get_native_id(), os.getpid()
    _server_threads.add(thread)
    try:
        yield
    finally:
        for refusal in _log.since(mark):
            is_settled = _settled.get(refusal.number % _SLOTS) == refusal.number
            is_anothers = refusal.thread != thread and refusal.thread in _server_threads
            if process in refusal.processes and not is_settled and not is_anothers:
                _charge(session, refusal)
        if _log.count() - mark > _SLOTS:
            session.give_up("fenced", f"The fence refused more than {_SLOTS} attempts while the request ran.")


def _charge(session: Replaying, refusal: Refusal) -> None:
    who = "N+1" if refusal.processes[0] == os.getpid() else f"N+1's child process {refusal.program}"
    session.give_up("fenced", f"{who} tried to {refusal.attempt}.")
