"""Opening connections, with name look-ups that cannot hold up anyone else's."""

import asyncio
import contextlib
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from neo.wire.target import Target

_SECONDS_TO_REMEMBER = 5


class Dialer:
    """Each name has at most one look-up under way, in a thread of its own: a hung one fills no shared pool."""

    def __init__(self) -> None:
        self._lookups: dict[Target, tuple[float, asyncio.Future[list[Any] | OSError]]] = {}

    async def connect(self, target: Target) -> socket.socket:
        addresses = await asyncio.shield(self._lookup(target))
        if isinstance(addresses, OSError):
            raise type(addresses)(*addresses.args)
        for address in addresses[:-1]:
            with contextlib.suppress(OSError):
                return await _connect(address)
        return await _connect(addresses[-1])

    def _lookup(self, target: Target) -> asyncio.Future[list[Any] | OSError]:
        started, lookup = self._lookups.get(target, (0.0, None))
        if lookup is None or (lookup.done() and time.monotonic() - started > _SECONDS_TO_REMEMBER):
            found: Future[list[Any] | OSError] = Future()
            threading.Thread(target=_resolve, args=(target, found.set_result), daemon=True).start()
            lookup = asyncio.wrap_future(found)
            self._lookups[target] = time.monotonic(), lookup
        return lookup


def _resolve(target: Target, answer: Callable[[list[Any] | OSError], None]) -> None:
    try:
        answer(socket.getaddrinfo(target.host, target.port, type=socket.SOCK_STREAM))
    except OSError as error:
        answer(error)


async def _connect(address_info: Any) -> socket.socket:
    family, kind, protocol, _, address = address_info
    connection = socket.socket(family, kind, protocol)
    try:
        connection.setblocking(False)
        await asyncio.get_running_loop().sock_connect(connection, address)
    except BaseException:
        connection.close()
        raise
    return connection
