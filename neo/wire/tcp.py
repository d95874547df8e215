"""When bytes reached this host, by the kernel's clock. A busy entry must not make build N look slower than N+1."""

import contextlib
import socket
import struct
import sys
import time
from collections.abc import Iterator

_SO_TIMESTAMP = 29
_TIMEVAL = struct.Struct("@ll")


def stamp_arrivals(connection: socket.socket) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            connection.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)


def left_unread(connection: socket.socket | None) -> Iterator[bytes]:
    """What came before a reset. After a failed write, asyncio closes the socket without reading it."""
    with contextlib.suppress(OSError):
        while connection and (data := connection.recv(65536)):
            yield data


def arrival_time(connection: socket.socket | None) -> float:
    """The Unix time of the next unread byte. Without a socket (TLS reads ahead) or a stamp, it is now."""
    if connection is None:
        return time.time()
    with contextlib.suppress(OSError, struct.error):
        for _, kind, stamp in connection.recvmsg(1, 64, socket.MSG_PEEK | socket.MSG_DONTWAIT)[1]:
            if kind == _SO_TIMESTAMP:
                seconds, microseconds = _TIMEVAL.unpack(stamp)
                return float(seconds + microseconds / 1e6)
    return time.time()
