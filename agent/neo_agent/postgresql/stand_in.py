"""The server that N+1's drivers connect to. It runs in their own process, with one thread for each connection.

It cannot tell from the wire which request a statement belongs to, so a hook announces that for as long as its driver
is at work. A read or a write that no hook announced is refused: a silent "OK" would let a faulty pair pass.
"""

import atexit
import itertools
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from neo_agent import FOLDER_VARIABLE
from neo_agent.frames import application_site
from neo_agent.postgresql import servers
from neo_agent.postgresql.connection import UNANNOUNCED, Connection
from neo_agent.postgresql.matching import Caller
from neo_agent.session import Replaying, current, open_replayings, using

_lock = threading.Lock()
_ports: dict[str, int] = {}
_connections: dict[int, Connection] = {}
_numbers = itertools.count(1)
# The session that is connecting to each database, so that the connection can be told N's settings from the start.
_connecting: dict[str, Replaying | None] = {}


def _forget_parent() -> None:
    """A forked worker has none of its parent's threads, so it needs listeners of its own."""
    global _lock
    _lock = threading.Lock()
    _ports.clear()
    _connections.clear()


os.register_at_fork(after_in_child=_forget_parent)


def address(database: str) -> tuple[str, int]:
    """The folder and the port of the Unix socket that stands in for a database."""
    folder = os.environ[FOLDER_VARIABLE]
    _connecting[database] = _session()
    with _lock, using(None):
        if database not in _ports:
            listener = socket.socket(socket.AF_UNIX)
            _ports[database] = _bind(listener, folder)
            listener.listen(socket.SOMAXCONN)
            listener.settimeout(None)
            threading.Thread(target=_accept, args=(listener, database), name="neo-postgresql", daemon=True).start()
        return folder, _ports[database]


def socket_path(folder: str, port: int) -> Path:
    return Path(folder, f".s.PGSQL.{port}")


def _bind(listener: socket.socket, folder: str) -> int:
    """libpq names a socket by a port, and all workers share the folder. So this takes the first port that is free."""
    for port in range(1, 65536):
        path = socket_path(folder, port)
        try:
            listener.bind(str(path))
        except OSError:
            if not path.exists():
                raise
        else:
            atexit.register(_remove, path, os.getpid())
            return port
    raise OSError(f"{folder} has no room for another socket.")


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:
        path.unlink(missing_ok=True)


def _accept(listener: socket.socket, database: str) -> None:
    while True:
        client, _ = listener.accept()
        client.settimeout(None)
        threading.Thread(target=_serve, args=(client, database), name="neo-postgresql", daemon=True).start()


def _serve(client: socket.socket, database: str) -> None:
    number = next(_numbers)
    connection = _connections[number] = Connection(client, database, _count_refusal)
    try:
        connection.serve(number, _connecting.pop(database, None))
    finally:
        _connections.pop(number, None)


def _count_refusal() -> None:
    """The wire does not tell whose statement it was. Any running request may have taken the connection from a pool."""
    for session in open_replayings():
        session.give_up("unhooked", UNANNOUNCED)


def _session() -> Replaying | None:
    session = current()
    return session if isinstance(session, Replaying) else None


@contextmanager
def announced(backend_pid: int, template: bytes | None = None) -> Iterator[None]:
    """Lets the driver send statements of the current request on the connection that was given this process id."""
    connection = _connections.get(backend_pid)
    if connection is None or connection.caller:
        yield
        return
    session = _session()
    connection.caller = Caller(session, application_site(sys._getframe(1)) if session else None)
    connection.template = template
    try:
        yield
    finally:
        connection.caller = connection.template = None


def announce_template(backend_pid: int, template: bytes | None) -> None:
    """For a hook that learns only inside `announced` how the parameters were written into the statement."""
    if connection := _connections.get(backend_pid):
        connection.template = template


def server_of(backend_pid: int) -> servers.Server:
    return _connections[backend_pid].matcher.server(_session())
