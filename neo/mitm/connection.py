"""mitmproxy's connection handler, with the timeouts, TLS and back pressure that production needs."""

import asyncio
import contextlib
import ssl
import time
from dataclasses import dataclass, field

from mitmproxy.connection import Connection, ConnectionState
from mitmproxy.master import Master
from mitmproxy.proxy import commands, events, server
from mitmproxy.proxy.mode_specs import ProxyMode

from neo.http.target import Target
from neo.mitm.flow import ConnectError, DeliveryHook
from neo.mitm.http1_layer import Relay, Witness
from neo.wire.dialer import Dialer
from neo.wire.failures import describe
from neo.wire.streams import Outlet, ReplyReader
from neo.wire.tcp import arrival_time

_CONNECT_SECONDS = 10
_FLUSH_SECONDS = 60


class _TimedProtocol(asyncio.StreamReaderProtocol, asyncio.BufferedProtocol):
    """Tells the relay when a reply arrived, which can only be asked before it is read."""

    def __init__(self, reader: ReplyReader, inbox: memoryview, relay: Relay) -> None:
        super().__init__(reader)
        self._inbox = inbox
        self._relay = relay
        self._plain_socket = reader.plain_socket

    def get_buffer(self, sizehint: int) -> memoryview:
        if flow := self._relay.flow_to_time:
            flow.reply_arrived_at = arrival_time(self._plain_socket)
        return self._inbox

    def buffer_updated(self, nbytes: int) -> None:
        self.data_received(bytes(self._inbox[:nbytes]))


@dataclass
class Upstream:
    target: Target
    tls: ssl.SSLContext | None
    witness: Witness
    _dialer: Dialer = field(default_factory=Dialer)
    _inbox: memoryview = field(default_factory=lambda: memoryview(bytearray(64 * 1024)))

    async def open(self, relay: Relay) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        opened = await self._dialer.connect(self.target)
        loop, reader = asyncio.get_running_loop(), ReplyReader(None if self.tls else opened)
        transport, protocol = await loop.create_connection(
            lambda: _TimedProtocol(reader, self._inbox, relay),
            sock=opened,
            ssl=self.tls,
            server_hostname=self.target.host if self.tls else None,
        )
        return reader, asyncio.StreamWriter(transport, protocol, reader, loop)


class ClientConnection(server.LiveConnectionHandler):
    def __init__(
        self, master: Master, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, upstream: Upstream
    ) -> None:
        super().__init__(reader, writer, master.options, ProxyMode.parse(f"reverse:{upstream.target}"))
        context = self.layer.context
        context.server.address = upstream.target.host, upstream.target.port
        context.client.tls = writer.get_extra_info("ssl_object") is not None
        self.layer = self.relay = Relay(context, upstream.witness)
        self._master = master
        self._upstream = upstream
        self._outlet = Outlet(writer)
        self._upstream_writer: asyncio.StreamWriter | None = None
        self._has_room = asyncio.Event()

    @property
    def is_busy(self) -> bool:
        return self.relay.is_busy or self._outlet.unsent > 0

    async def serve(self) -> None:
        try:
            await self.handle_client()
            with contextlib.suppress(OSError):
                async with asyncio.timeout(_FLUSH_SECONDS):
                    await self._outlet.writer.wait_closed()
        finally:
            self._outlet.abort()

    def close_if_idle(self) -> None:
        if self.relay.is_idle and self.client in self.transports and self.transports[self.client].handler:
            self.close_connection(self.client)

    async def handle_hook(self, hook: commands.StartHook) -> None:
        if isinstance(hook, DeliveryHook):
            hook.flow.delivered = await self._outlet.is_received(_FLUSH_SECONDS)
        else:
            await self._master.addons.trigger_event(hook)

    async def server_event(self, event: events.Event) -> None:
        if isinstance(event, events.ConnectionClosed):
            reader = self.transports[event.connection].reader
            assert isinstance(reader, asyncio.StreamReader)
            if not reader.ended_cleanly if isinstance(reader, ReplyReader) else reader.exception():
                event.connection.error = "reset"
                event.connection.state = ConnectionState.CLOSED
        await super().server_event(event)
        self._outlet.reset_on_close(self.relay.is_open_ended)
        if not self.relay.is_full:
            self._has_room.set()

    async def drain_writers(self) -> None:
        """Each reader waits only for the other side's writer. Waiting for both would lock up an echo of an upload."""
        client = self.transports.get(self.client)
        from_client = client is not None and client.handler is asyncio.current_task()
        while from_client and self.relay.is_full:
            self._has_room.clear()
            await self._has_room.wait()
        try:
            if writer := self._upstream_writer if from_client else self._outlet.writer:
                await writer.drain()
        except OSError:
            if not from_client and client and client.handler:
                client.handler.cancel()

    async def open_connection(self, command: commands.OpenConnection) -> None:
        connection, upstream = command.connection, self._upstream
        connection.timestamp_start = time.time()
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                reader, writer = await upstream.open(self.relay)
        except (OSError, asyncio.CancelledError) as error:
            failure, words = describe(error) if isinstance(error, OSError) else ("client_left", "the client left")
            del self.transports[connection]
            await self.server_event(events.OpenConnectionCompleted(command, ConnectError.of(failure, words)))
            return
        connection.state = ConnectionState.OPEN
        self.transports[connection] = server.ConnectionIO(asyncio.current_task(), reader, writer)
        self._upstream_writer, outlet = writer, Outlet(writer)
        try:
            await self.server_event(events.OpenConnectionCompleted(command, None))
            await self.handle_connection(connection)
        finally:
            if outlet.unsent:  # An application that stopped reading would hold it for ever.
                asyncio.get_running_loop().call_later(_FLUSH_SECONDS, outlet.abort)

    def close_connection(self, connection: Connection, half_close: bool = False) -> None:
        if connection is self.client and self.relay.is_open_ended:
            self._outlet.abort()
        writer = self.transports[connection].writer
        if not half_close or (isinstance(writer, asyncio.StreamWriter) and writer.can_write_eof()):
            super().close_connection(connection, half_close)
        elif connection is not self.client:  # TLS has no half-close.
            super().close_connection(connection)

    async def on_timeout(self) -> None:
        """How long a request or a tunnel may be silent is for the application to say."""
        watchdog = self.timeout_watchdog
        while len(self.transports) > 1 or time.time() - watchdog.last_activity < watchdog.timeout:
            await asyncio.sleep(watchdog.timeout / 10)
        await super().on_timeout()
