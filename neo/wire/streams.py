"""Stream classes that keep the details of how a TCP connection ends, which asyncio's own lose."""

import asyncio
import contextlib
import fcntl
import socket
import struct
import sys
import termios
from collections.abc import Callable

from neo.wire.tcp import read_remaining

_POLL_SECONDS = 0.02


class EagerReader(asyncio.StreamReader):
    """Offers bytes to `take` as they arrive, if a task only waits to read them. That spares a round of the event loop.

    What `take` declines is buffered for that task, and so is all that follows until it waits again.
    """

    take: Callable[[bytes], bool] | None = None
    _waiter: asyncio.Future[None] | None

    def feed_data(self, data: bytes) -> None:  # type: ignore[override]
        if not (self.take and self._waiter and not self._waiter.done() and self.take(data)):
            super().feed_data(data)


class ReplyReader(EagerReader):
    """Keeps the bytes that came before a reset. An application that refuses an upload answers and then resets."""

    def __init__(self, plain_socket: socket.socket | None) -> None:
        super().__init__()
        self.plain_socket = plain_socket
        self._was_reset = False

    @property
    def ended_cleanly(self) -> bool:
        return self.at_eof() and not self._was_reset

    def set_exception(self, exc: BaseException) -> None:
        self._was_reset = True
        for data in read_remaining(self.plain_socket):
            self.feed_data(data)
        self.feed_eof()


class Sender:
    """The sending side of a connection. Unlike a TLS transport, it can still be used after it is closed."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self.writer = writer
        self._socket: socket.socket = writer.get_extra_info("socket")
        self._resets = False

    @property
    def unsent(self) -> int:
        with contextlib.suppress(AttributeError):
            return self.writer.transport.get_write_buffer_size()
        return 0

    @property
    def unacknowledged(self) -> int:
        """The bytes in the kernel's send queue. It shrinks as the peer reads, long before `unsent` does."""
        with contextlib.suppress(OSError, ValueError):
            return self._send_queue()
        return 0

    def _send_queue(self) -> int:
        return int.from_bytes(fcntl.ioctl(self._socket, termios.TIOCOUTQ, bytes(4)), sys.byteorder)

    def reset_on_close(self, resets: bool) -> None:
        """Make a close send a reset. This is a socket option, so it also holds if the process is killed."""
        if resets != self._resets:
            self._resets = resets
            with contextlib.suppress(OSError):
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))

    def abort(self) -> None:
        if self._socket.fileno() >= 0:
            self.reset_on_close(True)
            with contextlib.suppress(AttributeError):
                self.writer.transport.abort()

    async def is_received(self, timeout: float) -> bool:
        """Whether the peer acknowledges all that was written. A peer that has closed its socket resets instead."""
        with contextlib.suppress(OSError):
            async with asyncio.timeout(timeout):
                while not (self.writer.is_closing() or self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)):
                    if not (self.unsent or self._send_queue()):
                        return True
                    await asyncio.sleep(_POLL_SECONDS)
        return False
