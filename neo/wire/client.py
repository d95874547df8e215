"""An HTTP/1 client that sends the bytes it is given: no added header, no redirect, no cookie, no decoding."""

import asyncio
import errno
import socket
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from neo.http.body_buffer import Capture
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
from neo.http.target import Target
from neo.record import Failure, Response
from neo.wire.dialer import Dialer
from neo.wire.failures import describe
from neo.wire.tcp import arrival_time, left_unread
from neo.wire.tls import trusting

_IDLE_SECONDS = 30
_MOST_INTERIM_REPLIES = 100


@dataclass
class Reply:
    """What came back. With a `failure` there is no `response`, though there may be a `head`."""

    body: Capture
    head: ResponseHead | None = None
    duration_ms: float | None = None
    """From the request sent to the first byte back; after a timeout, how long it was waited for."""
    failure: Failure | None = None
    error: str | None = None
    out_of_sockets: bool = False
    """The failure is this host's own, and says nothing about the target."""

    @property
    def response(self) -> Response | None:
        return self.body.as_response(self.head) if self.head and not self.failure else None


class Client:
    """Keeps connections for reuse. It sets no limit on how many are open: the caller does."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self._tls = tls
        self._dialer = Dialer()
        self._idle: dict[Target, list[_Connection]] = {}
        self._inbox = memoryview(bytearray(64 * 1024))

    async def send(
        self,
        target: Target,
        head: RequestHead,
        body: bytes = b"",
        *,
        capture: Capture,
        timeout: float,
        wait_longer: Callable[[], bool] = lambda: False,
        longest_body: Callable[[], float] = lambda: float("inf"),
    ) -> Reply:
        """Send `body` as it is, so it must be framed as the head says. A failure is returned, never raised.

        A reply that has begun gets another `timeout` each time that `wait_longer` says so.
        """
        loop = asyncio.get_running_loop()
        reply = Reply(capture)
        started = loop.time()
        timer: asyncio.TimerHandle

        def at_deadline() -> None:
            nonlocal timer
            if reply.head and wait_longer():
                timer = loop.call_later(timeout, at_deadline)
            else:
                deadline.reschedule(loop.time())

        try:
            async with asyncio.timeout(None) as deadline:
                timer = loop.call_later(timeout, at_deadline)
                try:
                    await self._exchange(target, head, body, reply, longest_body)
                finally:
                    timer.cancel()
        except ProtocolError as error:
            reply.failure, reply.error = "protocol", f"the reply is broken: {error}"
        except _Closed:
            reply.failure, reply.error = "reset", closed_early(began=reply.head is not None)
        except OSError as error:
            reply.failure, reply.error = describe(error)
            reply.out_of_sockets = error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.EADDRNOTAVAIL)
            if deadline.expired():
                reply.error = f"{'the reply did not end' if reply.head else 'no reply'} within {timeout:g} s"
                reply.duration_ms = round((loop.time() - started) * 1000, 3)
        return reply

    def trust(self, tls: ssl.SSLContext) -> None:
        """Verify new connections with this context."""
        self._tls = tls
        self.close()

    def close(self) -> None:
        for connections in self._idle.values():
            while connections:
                connections.pop().close()

    async def _exchange(
        self, target: Target, head: RequestHead, body: bytes, reply: Reply, longest_body: Callable[[], float]
    ) -> None:
        # A kept connection may be closing just now. Only a safe request can be sent again, so others get a new one.
        connection = self._take_idle(target) if head.method in SAFE_METHODS else None
        while True:
            reused = connection is not None
            connection = connection or await self._open(target)
            try:
                reusable = await connection.exchange(head, body, reply, longest_body)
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
            self._tls = trusting()
        opened = await self._dialer.connect(target)
        _, connection = await asyncio.get_running_loop().create_connection(
            lambda: _Connection(self._inbox, None if secure else opened),
            sock=opened,
            ssl=self._tls if secure else None,
            server_hostname=target.host if secure else None,
        )
        return connection


def closed_early(*, began: bool) -> str:
    return "the connection was closed " + ("before the reply ended" if began else "without a reply")


class _Closed(Exception):
    pass


class _Connection(asyncio.BufferedProtocol):
    transport: asyncio.Transport
    idle_since = 0.0

    def __init__(self, inbox: memoryview, plain_socket: socket.socket | None) -> None:
        self._plain_socket = plain_socket
        self._inbox = inbox
        self._reading: _Reading | None = None

    async def exchange(self, head: RequestHead, body: bytes, reply: Reply, longest_body: Callable[[], float]) -> bool:
        """Fills in the reply, and says whether the connection can carry another request."""
        if self.transport.is_closing():
            raise _Closed
        self._reading = _Reading(head.method, reply, longest_body)
        try:
            self.transport.write(head.to_bytes() + body)
            # After an early reply the server may or may not have read the rest of the body.
            return await self._reading.ended and keeps_alive(head) and not body
        finally:
            self._reading = None

    def close(self) -> None:
        self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def get_buffer(self, sizehint: int) -> memoryview:
        if self._reading and self._reading.framing is None:
            waited = max(0, arrival_time(self._plain_socket) - self._reading.sent_at)
            self._reading.waited_ms = round(waited * 1000, 3)
        return self._inbox

    def buffer_updated(self, nbytes: int) -> None:
        self._take(bytes(self._inbox[:nbytes]))

    def _take(self, data: bytes) -> None:
        if self._reading is None or self._reading.ended.done():
            self.close()  # Bytes that nobody asked for must not be taken for the next reply.
            return
        try:
            self._reading.feed(data)
        except ProtocolError as error:
            self._reading.ended.set_exception(error)

    def connection_lost(self, exc: Exception | None) -> None:
        if exc:
            self.get_buffer(0)  # It notes how long the reply took.
            for data in left_unread(self._plain_socket):
                self._take(data)
        reading = self._reading
        if reading is None or reading.ended.done():
            return
        if reading.framing and reading.framing.ends_at_close and exc is None:
            reading.ended.set_result(False)
        elif reading.reply.head is None and not b"HTTP/1.".startswith(reading.heads.buffer[:7]):
            reading.ended.set_exception(ProtocolError("the status line is not HTTP/1"))
        else:
            reading.ended.set_exception(_Closed())


class _Reading:
    def __init__(self, method: bytes, reply: Reply, longest_body: Callable[[], float]) -> None:
        self.reply = reply
        self.ended: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self.framing: Framing | None = None
        self.heads = HeadReader()
        self._method = method
        self._longest_body = longest_body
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
        _, content, rest = self.framing.feed(data)
        reply.body.add(content)
        if self.framing.done:
            assert reply.head
            self.ended.set_result(not rest and reply.head.status != 101 and keeps_alive(reply.head))
        elif reply.body.length > self._longest_body():
            raise ProtocolError("its body does not end")

    def _final_head(self) -> ResponseHead | None:
        while raw := self.heads.take_head():
            head = parse_response(raw)
            if head.status >= 200 or head.status == 101:
                return head
            self._interim_replies += 1
            if self._interim_replies > _MOST_INTERIM_REPLIES:
                raise ProtocolError("its 1xx replies do not end")
        return None
