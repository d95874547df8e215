"""Reads from a TCP socket what asyncio hides: when bytes arrived, and the bytes that came before a reset.

The kernel's arrival time is used for latency, so that a busy proxy does not make one build look slower.
"""

import contextlib
import socket
import struct
import sys
import time
from collections.abc import Iterator

_SO_TIMESTAMP = 29
_PEEK = int(socket.MSG_PEEK | socket.MSG_DONTWAIT)
_TIMEVAL = struct.Struct("@ll")


def enable_timestamps(connection: socket.socket) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            connection.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)


def read_remaining(connection: socket.socket | None) -> Iterator[bytes]:
    """Yield the bytes that came before a reset. After a failed write, asyncio closes the socket without them."""
    with contextlib.suppress(OSError):
        while connection and (data := connection.recv(65536)):
            yield data


def arrival_time(connection: socket.socket | None) -> float:
    """The Unix time at which the next unread byte arrived. It is now if there is no timestamp, as with TLS."""
    if connection is None:
        return time.time()
    try:
        [(_, _, stamp)] = connection.recvmsg(1, 64, _PEEK)[1]
        seconds, microseconds = _TIMEVAL.unpack(stamp)
    except (OSError, ValueError, struct.error):
        return time.time()
    return float(seconds + microseconds / 1e6)
