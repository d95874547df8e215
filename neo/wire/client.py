"""An HTTP/1 client that sends the bytes it is given: no added header, no redirect, no cookie, no decoding."""

import asyncio
import errno
import math
import socket
import ssl
import time
from collections.abc import Callable
from typing import cast

from neo.http.body_buffer import BodyBuffer
from neo.http.framing import Framing, response_framing
from neo.http.heads import (
    SAFE_METHODS,
    HeadReader,
    ProtocolError,
    RequestHead,
    ResponseHead,
    keeps_alive,
    parse_response,
)
from neo.http.reply import Reply
from neo.http.target import Target
from neo.wire.connector import Connector
from neo.wire.failures import describe_failure
from neo.wire.tcp import arrival_time, read_remaining
from neo.wire.timers import PeerTimeout
from neo.wire.tls import client_tls_context

_IDLE_SECONDS = 30
_MAX_INTERIM_REPLIES = 100


class Client:
    """Keeps connections for reuse. The caller must limit how many requests are in flight."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self._tls = tls
        self._connector = Connector()
        self._idle: dict[Target, list[_Connection]] = {}
        self._read_buffer = memoryview(bytearray(64 * 1024))

    async def send(
        self,
        target: Target,
        head: RequestHead,
        body: bytes,
        *,
        buffer: BodyBuffer,
        timeout: float,
        extend_timeout: Callable[[], bool] = lambda: False,
        max_body_bytes: Callable[[], float] = lambda: math.inf,
    ) -> Reply:
        """Send `body` as it is, so it must be framed as the head says. A failure is returned, never raised.

        Once the reply has begun, the timeout starts again each time that `extend_timeout` returns true.
        """
        reply, started = Reply(buffer), time.monotonic()
        limit = PeerTimeout(timeout, extend=lambda: reply.head is not None and extend_timeout())
        try:
            async with limit:
                await self._exchange(target, head, body, reply, max_body_bytes)
        except ProtocolError as error:
            reply.failure, reply.error = "protocol", f"the reply is broken: {error}"
        except _Closed:
            reply.failure, reply.error = "reset", closed_early_message(began=reply.head is not None)
        except OSError as error:
            reply.failure, reply.error = describe_failure(error)
            reply.out_of_sockets = error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.EADDRNOTAVAIL)
            if limit.has_expired:
                reply.error = f"{'the reply did not end' if reply.head else 'no reply'} within {timeout:g} s"
                reply.duration_ms = round((time.monotonic() - started) * 1000, 3)
        return reply

    def use_tls_context(self, tls: ssl.SSLContext) -> None:
        """Verify new connections with this context."""
        self._tls = tls
        self.close()

    def close(self) -> None:
        for connections in self._idle.values():
            while connections:
                connections.pop().close()

    async def _exchange(
        self, target: Target, head: RequestHead, body: bytes, reply: Reply, max_body_bytes: Callable[[], float]
    ) -> None:
        # A kept connection may be closing just now. Only a safe request can be sent again, so others get a new one.
        connection = self._take_idle(target) if head.method in SAFE_METHODS else None
        while True:
            reused = connection is not None
            connection = connection or await self._open(target)
            try:
                reusable = await connection.exchange(head, body, reply, max_body_bytes)
                break
            except BaseException as error:
                connection.close()
                if not (reused and isinstance(error, _Closed) and reply.duration_ms is None):
                    raise
                connection = None
        if reusable and head.method in SAFE_METHODS:
            connection.idle_since = time.monotonic()
            self._idle.setdefault(target, []).append(connection)
        else:
            connection.close()

    def _take_idle(self, target: Target) -> "_Connection | None":
        connections = self._idle.get(target, [])
        while connections and time.monotonic() - connections[0].idle_since > _IDLE_SECONDS:
            connections.pop(0).close()
        while connections:
            if not (connection := connections.pop()).transport.is_closing():
                return connection
        return None

    async def _open(self, target: Target) -> "_Connection":
        secure = target.scheme == "https"
        if secure and self._tls is None:
            self._tls = client_tls_context()
        opened = await self._connector.connect(target)
        _, connection = await asyncio.get_running_loop().create_connection(
            lambda: _Connection(self._read_buffer, None if secure else opened),
            sock=opened,
            ssl=self._tls if secure else None,
            server_hostname=target.host if secure else None,
        )
        return connection


def closed_early_message(*, began: bool) -> str:
    return "the connection was closed " + ("before the reply ended" if began else "without a reply")


class _Closed(Exception):
    pass


class _Connection(asyncio.BufferedProtocol):
    transport: asyncio.Transport
    idle_since = 0.0

    def __init__(self, read_buffer: memoryview, plain_socket: socket.socket | None) -> None:
        self._plain_socket = plain_socket
        self._read_buffer = read_buffer
        self._reader: _ResponseReader | None = None

    async def exchange(self, head: RequestHead, body: bytes, reply: Reply, max_body_bytes: Callable[[], float]) -> bool:
        """Fills in the reply, and says whether the connection can carry another request."""
        if self.transport.is_closing():
            raise _Closed
        self._reader = _ResponseReader(head.method, reply, max_body_bytes)
        try:
            self.transport.write(head.to_bytes() + body)
            # After an early reply the server may or may not have read the rest of the body.
            return await self._reader.ended and keeps_alive(head) and not body
        finally:
            self._reader = None

    def close(self) -> None:
        self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def get_buffer(self, sizehint: int) -> memoryview:
        if self._reader and self._reader.framing is None:
            waited = max(0, arrival_time(self._plain_socket) - self._reader.sent_at)
            self._reader.waited_ms = round(waited * 1000, 3)
        return self._read_buffer

    def buffer_updated(self, nbytes: int) -> None:
        self._take(bytes(self._read_buffer[:nbytes]))

    def _take(self, data: bytes) -> None:
        if self._reader is None or self._reader.ended.done():
            self.close()  # Unexpected bytes must not be taken for the next reply.
            return
        try:
            self._reader.feed(data)
        except ProtocolError as error:
            self._reader.ended.set_exception(error)

    def connection_lost(self, exc: Exception | None) -> None:
        if exc:
            self.get_buffer(0)  # This records how long the reply took.
            for data in read_remaining(self._plain_socket):
                self._take(data)
        reading = self._reader
        if reading is None or reading.ended.done():
            return
        if reading.framing and reading.framing.ends_at_close and exc is None:
            reading.ended.set_result(False)
        elif reading.reply.head is None and not b"HTTP/1.".startswith(reading.heads.buffer[:7]):
            reading.ended.set_exception(ProtocolError("the status line is not HTTP/1"))
        else:
            reading.ended.set_exception(_Closed())


class _ResponseReader:
    def __init__(self, method: bytes, reply: Reply, max_body_bytes: Callable[[], float]) -> None:
        self.reply = reply
        self.ended: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self.framing: Framing | None = None
        self.heads = HeadReader()
        self._method = method
        self._max_body_bytes = max_body_bytes
        self._interim_replies = 0
        self.sent_at = time.time()
        self.waited_ms = 0.0

    def feed(self, data: bytes) -> None:
        reply = self.reply
        if self.framing is None:
            reply.duration_ms = self.waited_ms
            self.heads.buffer += data
            if (head := self._final_head()) is None:
                return
            reply.head, self.framing = head, response_framing(self._method, head)
            data = self.heads.take_rest()
        _, content, rest, reply.trailers = self.framing.feed(data)
        reply.body.add(content)
        if self.framing.done:
            assert reply.head
            self.ended.set_result(not rest and reply.head.status != 101 and keeps_alive(reply.head))
        elif reply.body.length > self._max_body_bytes():
            raise ProtocolError("its body does not end")

    def _final_head(self) -> ResponseHead | None:
        while raw := self.heads.take_head():
            head = parse_response(raw)
            if head.status >= 200 or head.status == 101:
                return head
            self._interim_replies += 1
            if self._interim_replies > _MAX_INTERIM_REPLIES:
                raise ProtocolError("its 1xx replies do not end")
        return None
