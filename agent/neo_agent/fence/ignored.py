"""Keeps N+1's metrics and logs from costing pairs. It opens nothing in the fence.

A Python client's attempt at an address of `--ignore` ends here, before the kernel sees it: `sendto` drops its data, and
all else fails as if the sink were down. The host's name is never resolved, and stands in for its own address.
"""

import errno
import os
import socket
from collections.abc import Collection
from typing import Any


def install(addresses: Collection[str]) -> None:
    places = {address.lower().replace("[", "").replace("]", "") for address in addresses}
    connect, connect_ex, sendto = socket.socket.connect, socket.socket.connect_ex, socket.socket.sendto
    getaddrinfo = socket.getaddrinfo

    def is_ignored(address: Any) -> bool:
        parts = address[:2] if isinstance(address, tuple) else [address]
        return ":".join(os.fsdecode(part) if isinstance(part, bytes) else str(part) for part in parts).lower() in places

    def connect_unless_ignored(self: socket.socket, address: Any) -> None:
        if not is_ignored(address):
            connect(self, address)
        elif self.type != socket.SOCK_DGRAM:  # Clients connect a datagram socket on import, and expect no error there.
            raise ConnectionRefusedError(errno.ECONNREFUSED, "neo-agent ignores this address")

    def connect_ex_unless_ignored(self: socket.socket, address: Any) -> int:
        return errno.ECONNREFUSED if is_ignored(address) else connect_ex(self, address)

    def sendto_unless_ignored(self: socket.socket, data: Any, *rest: Any) -> int:
        return memoryview(data).nbytes if rest and is_ignored(rest[-1]) else sendto(self, data, *rest)

    def look_up_unless_ignored(host: Any, port: Any, family: int = 0, type: int = 0, *rest: Any, **options: Any) -> Any:
        if not is_ignored((host, port)):
            return getaddrinfo(host, port, family, type, *rest, **options)
        return [(family or socket.AF_INET, type or socket.SOCK_STREAM, 0, "", (host, int(port)))]

    for owner, name, function in [
        (socket.socket, "connect", connect_unless_ignored),
        (socket.socket, "connect_ex", connect_ex_unless_ignored),
        (socket.socket, "sendto", sendto_unless_ignored),
        (socket, "getaddrinfo", look_up_unless_ignored),
    ]:
        setattr(owner, name, function)
