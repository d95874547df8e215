"""Opens connections. A slow DNS lookup for one host never delays a connection to another."""

import asyncio
import contextlib
import socket
import threading
import time
from concurrent.futures import Future
from typing import Any

from neo.http.target import Target
from neo.wire.tcp import enable_timestamps
from neo.wire.timers import PeerTimeout

_DNS_CACHE_SECONDS = 5
_SECONDS_BEFORE_NEXT_ADDRESS = 3
_FULL_BACKLOG_SECONDS = 0.02


class Connector:
    """Each name has at most one lookup running, in its own thread, so a lookup that hangs blocks no thread pool.

    The cached addresses are used meanwhile. Only the first connection to a host waits for DNS, or fails because of it.
    """

    def __init__(self) -> None:
        self._cache: dict[Target, tuple[float, list[Any]]] = {}
        self._lookups: dict[Target, asyncio.Future[OSError | None]] = {}

    def prepare(self, target: Target, known_addresses: list[Any]) -> None:
        """Look the name up now. Until that succeeds, the addresses that `look_up` gave earlier are used."""
        if known_addresses:
            self._cache[target] = time.monotonic(), known_addresses
            self._lookup(target)

    async def connect(self, target: Target) -> socket.socket:
        if target.scheme == "unix":
            return await _connect_unix(target.host)
        if target not in self._cache and (error := await asyncio.shield(self._lookup(target))):
            raise type(error)(*error.args)
        found_at, addresses = self._cache[target]
        if time.monotonic() - found_at > _DNS_CACHE_SECONDS:
            self._cache[target] = time.monotonic(), addresses
            self._lookup(target)
        for address in addresses[:-1]:
            with contextlib.suppress(OSError):
                async with PeerTimeout(_SECONDS_BEFORE_NEXT_ADDRESS):
                    return await _connect(address)
        return await _connect(addresses[-1])

    def _lookup(self, target: Target) -> asyncio.Future[OSError | None]:
        if target not in self._lookups or self._lookups[target].done():
            outcome: Future[OSError | None] = Future()
            self._lookups[target] = asyncio.wrap_future(outcome)
            threading.Thread(target=self._resolve, args=(target, outcome), daemon=True).start()
        return self._lookups[target]

    def _resolve(self, target: Target, outcome: Future[OSError | None]) -> None:
        try:
            addresses = look_up(target)
        except OSError as error:
            outcome.set_result(error)
        else:
            self._cache[target] = time.monotonic(), addresses
            outcome.set_result(None)


def look_up(target: Target) -> list[Any]:
    return socket.getaddrinfo(target.host, target.port, type=socket.SOCK_STREAM)


async def _connect_unix(path: str) -> socket.socket:
    """A full backlog refuses at once with EAGAIN, which asyncio would take for a connection that is under way."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.setblocking(False)
        while True:
            with contextlib.suppress(BlockingIOError):
                connection.connect(path)
                return connection
            await asyncio.sleep(_FULL_BACKLOG_SECONDS)
    except BaseException:
        connection.close()
        raise


async def _connect(address_info: Any) -> socket.socket:
    family, kind, protocol, _, address = address_info
    connection = socket.socket(family, kind, protocol)
    try:
        connection.setblocking(False)
        enable_timestamps(connection)
        await asyncio.get_running_loop().sock_connect(connection, address)
    except BaseException:
        connection.close()
        raise
    return connection
