"""mitmproxy's connection handler, with the timeouts, TLS and back pressure that production needs."""

import asyncio
import contextlib
import logging
import ssl
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial

from mitmproxy.connection import Connection, ConnectionState
from mitmproxy.proxy import commands, events, server
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.mode_specs import ProxyMode

from neo.http.target import Target
from neo.mitm.addon_manager import BareAddonManager
from neo.mitm.flow import ConnectError, DeliveryHook
from neo.mitm.http1_layer import FailureListener, HeadTimedOut, Http1Layer
from neo.mitm.stalls import Stall
from neo.wire.connector import Connector
from neo.wire.failures import describe_failure
from neo.wire.streams import EagerReader, ReplyReader, Sender
from neo.wire.tcp import arrival_time
from neo.wire.timers import PeerTimeout

_CONNECT_SECONDS = 10
_FLUSH_SECONDS = 60

NewLayer = Callable[[Context, FailureListener], Http1Layer]


class _TimedProtocol(asyncio.StreamReaderProtocol, asyncio.BufferedProtocol):
    """Records when a response arrived. The kernel tells that only before the bytes are read."""

    def __init__(self, reader: ReplyReader, read_buffer: memoryview, http_layer: Http1Layer) -> None:
        super().__init__(reader)
        self._read_buffer = read_buffer
        self._http_layer = http_layer
        self._plain_socket = reader.plain_socket

    def get_buffer(self, sizehint: int) -> memoryview:
        if flow := self._http_layer.flow_awaiting_response:
            flow.reply_arrived_at = arrival_time(self._plain_socket)
        return self._read_buffer

    def buffer_updated(self, nbytes: int) -> None:
        self.data_received(bytes(self._read_buffer[:nbytes]))


@dataclass
class Upstream:
    target: Target
    tls: ssl.SSLContext | None
    listener: FailureListener
    connector: Connector
    _read_buffer: memoryview = field(default_factory=lambda: memoryview(bytearray(64 * 1024)))

    async def open(self, http_layer: Http1Layer) -> tuple[ReplyReader, asyncio.StreamWriter]:
        opened = await self.connector.connect(self.target)
        loop, reader = asyncio.get_running_loop(), ReplyReader(None if self.tls else opened)
        transport, protocol = await loop.create_connection(
            lambda: _TimedProtocol(reader, self._read_buffer, http_layer),
            sock=opened,
            ssl=self.tls,
            server_hostname=self.target.host if self.tls else None,
        )
        return reader, asyncio.StreamWriter(transport, protocol, reader, loop)


class ClientConnection(server.LiveConnectionHandler):
    def __init__(
        self,
        addons: BareAddonManager,
        reader: EagerReader,
        writer: asyncio.StreamWriter,
        upstream: Upstream,
        new_layer: NewLayer = Http1Layer,
    ) -> None:
        url = "http://localhost" if upstream.target.scheme == "unix" else upstream.target
        super().__init__(reader, writer, addons.options, ProxyMode.parse(f"reverse:{url}"))
        context = self.layer.context
        context.server.address = upstream.target.host, upstream.target.port
        context.client.tls = writer.get_extra_info("ssl_object") is not None
        self.layer = self.http_layer = new_layer(context, upstream.listener)
        self.http_layer.call_hook = addons.call_at_once
        reader.take = partial(self._take_at_once, self.client)
        self._addons = addons
        self._hook_tasks: set[asyncio.Task[None]] = set()
        self._upstream = upstream
        self._sender = Sender(writer)
        self._upstream_writer: asyncio.StreamWriter | None = None
        self._has_room = asyncio.Event()
        self._head_stall, self._send_stall = Stall(), Stall()

    @property
    def is_busy(self) -> bool:
        return self.http_layer.is_busy or self._sender.unsent > 0

    async def serve(self) -> None:
        try:
            await self.handle_client()
            with contextlib.suppress(OSError):
                async with asyncio.timeout(_FLUSH_SECONDS):
                    await self._sender.writer.wait_closed()
        finally:
            self._sender.abort()

    def close_if_idle(self) -> None:
        if self.http_layer.is_idle and self.client in self.transports and self.transports[self.client].handler:
            self.close_connection(self.client)

    async def close_if_stalled(self, head_limit: float, send_limit: float, since_last_look: float) -> str | None:
        """Return `head` or `send` if the client was past that limit. One that waits for the application never is."""
        layer, sender = self.http_layer, self._sender
        head = layer.unfinished_head
        if self._head_stall.seconds_in(head, since_last_look) >= head_limit and head is not None:
            await self.server_event(HeadTimedOut(head))
            return "head"
        is_sending = sender.unsent and not layer.is_open_ended
        backlog = (layer.received_at, sender.unsent, sender.unacknowledged) if is_sending else None
        if self._send_stall.seconds_in(backlog, since_last_look) >= send_limit:
            sender.abort()
            if self.client in self.transports:
                self.close_connection(self.client)
            return "send"
        return None

    async def handle_hook(self, hook: commands.StartHook) -> None:
        if isinstance(hook, DeliveryHook):
            hook.flow.delivered = await self._sender.is_received(_FLUSH_SECONDS)
        else:
            await self._addons.trigger_event(hook)

    async def server_event(self, event: events.Event) -> None:
        if isinstance(event, events.ConnectionClosed):
            reader = self.transports[event.connection].reader
            assert isinstance(reader, asyncio.StreamReader)
            if not reader.ended_cleanly if isinstance(reader, ReplyReader) else reader.exception():
                event.connection.error = "reset"
                event.connection.state = ConnectionState.CLOSED
        self._handle(event)

    def _take_at_once(self, connection: Connection, data: bytes) -> bool:
        """Handle the data, unless it must wait in `drain_writers` for the layer or for the other side."""
        if connection is not self.client:
            writer: asyncio.StreamWriter | None = self._sender.writer
        elif self.http_layer.should_pause_reading:
            return False
        else:
            writer = self._upstream_writer
        if writer and (writer.transport.is_closing() or writer.transport.get_write_buffer_size()):
            return False
        self._handle(events.DataReceived(connection, data))
        return True

    def _handle(self, event: events.Event) -> None:
        """This is mitmproxy's `server_event` as a plain function, so that a protocol's callback can call it."""
        self.timeout_watchdog.register_activity()  # type: ignore[no-untyped-call]
        try:
            for command in self.layer.handle_event(event):
                self._carry_out(command)
        except Exception:
            self.log("mitmproxy has crashed!", logging.ERROR, exc_info=True)
        self._sender.reset_on_close(self.http_layer.response_ends_at_close)
        if not (self._has_room.is_set() or self.http_layer.should_pause_reading):
            self._has_room.set()

    def _carry_out(self, command: commands.Command) -> None:
        """A command for a connection that is already closed is ignored."""
        if isinstance(command, commands.SendData):
            if (io := self.transports.get(command.connection)) and io.writer and not io.writer.is_closing():
                io.writer.write(command.data)
        elif isinstance(command, commands.CloseConnection):
            if command.connection in self.transports:
                is_half = isinstance(command, commands.CloseTcpConnection) and command.half_close
                self.close_connection(command.connection, is_half)
        elif isinstance(command, commands.OpenConnection):
            handler = asyncio.create_task(self.open_connection(command))
            self.transports[command.connection] = server.ConnectionIO(handler)
        elif isinstance(command, commands.RequestWakeup):
            _start(self.wakeup(command), self.wakeup_timer)
        else:
            assert isinstance(command, commands.StartHook)
            _start(self.hook_task(command), self._hook_tasks)

    async def drain_writers(self) -> None:
        """Each reader waits only for the other side's writer. Waiting for both would deadlock an echoed upload."""
        client = self.transports.get(self.client)
        from_client = client is not None and client.handler is asyncio.current_task()
        while from_client and self.http_layer.should_pause_reading:
            self._has_room.clear()
            await self._has_room.wait()
        try:
            if writer := self._upstream_writer if from_client else self._sender.writer:
                await writer.drain()
        except OSError:
            if not from_client and client and client.handler:
                client.handler.cancel()

    async def open_connection(self, command: commands.OpenConnection) -> None:
        connection, upstream = command.connection, self._upstream
        connection.timestamp_start = time.time()
        try:
            async with PeerTimeout(_CONNECT_SECONDS):
                reader, writer = await upstream.open(self.http_layer)
        except (OSError, asyncio.CancelledError) as error:
            failure, message = (
                describe_failure(error) if isinstance(error, OSError) else ("client_left", "the client left")
            )
            del self.transports[connection]
            await self.server_event(events.OpenConnectionCompleted(command, ConnectError.of(failure, message)))
            return
        connection.state = ConnectionState.OPEN
        self.transports[connection] = server.ConnectionIO(asyncio.current_task(), reader, writer)
        reader.take = partial(self._take_at_once, connection)
        self._upstream_writer, sender = writer, Sender(writer)
        try:
            await self.server_event(events.OpenConnectionCompleted(command, None))
            await self.handle_connection(connection)
        finally:
            if sender.unsent:  # An application that stopped reading would keep the connection open forever.
                asyncio.get_running_loop().call_later(_FLUSH_SECONDS, sender.abort)

    def close_connection(self, connection: Connection, half_close: bool = False) -> None:
        if connection is self.client and self.http_layer.response_ends_at_close:
            self._sender.abort()
        writer = self.transports[connection].writer
        if not half_close or (isinstance(writer, asyncio.StreamWriter) and writer.can_write_eof()):
            super().close_connection(connection, half_close)
        elif connection is not self.client:  # TLS has no half-close.
            super().close_connection(connection)

    async def on_timeout(self) -> None:
        """Time out only an idle connection. The application decides how long a request or a tunnel may be silent."""
        watchdog = self.timeout_watchdog
        while len(self.transports) > 1 or time.time() - watchdog.last_activity < watchdog.timeout:
            await asyncio.sleep(watchdog.timeout / 10)
        await super().on_timeout()


def _start(work: Coroutine[None, None, None], running: set[asyncio.Task[None]]) -> None:
    task = asyncio.create_task(work)
    running.add(task)
    task.add_done_callback(running.discard)
