"""Accepts a worker's share of the clients, closes those that stall, and drains the others at shutdown."""

import asyncio
import contextlib
import logging
import math
import socket
import time
from functools import partial

from neo.addons import request_addons, response_addons
from neo.addons.stubbing import Stubbing
from neo.addons.upstream_host import UpstreamHost
from neo.capture import metrics
from neo.capture.logs import ThrottledLog
from neo.mirroring.runtime import MirrorRuntime
from neo.mirroring.stub.answers import Stub
from neo.mirroring.stub.board import Board
from neo.mitm.addon_manager import BareAddonManager
from neo.mitm.connection import ClientConnection, NewLayer, Upstream
from neo.mitm.http1_layer import Http1Layer
from neo.mitm.stub_layer import StubLayer
from neo.proxy.clients import ClientOptions
from neo.proxy.sockets import BACKLOG, ProxySockets
from neo.wire.connector import Connector
from neo.wire.streams import EagerReader
from neo.wire.timers import PeerTimeout

log = logging.getLogger(__name__)

_HANDSHAKE_SECONDS = 30
_DRAIN_SECONDS = 30
_GRACE_SECONDS = 0.2
_LOOKS_PER_LIMIT = 20


class Listener:
    def __init__(
        self, sockets: ProxySockets, clients: ClientOptions, runtime: MirrorRuntime, board: Board | None, worker: int
    ) -> None:
        self._sockets = sockets
        self._clients = clients
        self._runtime = runtime
        self._loop = asyncio.get_running_loop()
        capture = runtime.capture
        addons = [*request_addons(capture, is_edge=clients.is_edge), *response_addons(capture)]
        if clients.upstream_host:
            addons.append(UpstreamHost(capture, clients.upstream_host))
        self._layers: dict[socket.socket, NewLayer] = {sockets.listener: Http1Layer}
        if board and sockets.stub_listener:
            addons.append(stubbing := Stubbing(capture, Stub(board, worker)))
            self._layers[sockets.listener] = partial(StubLayer, is_stubbed=stubbing.is_call_of_copy)
            self._layers[sockets.stub_listener] = partial(StubLayer, is_stubbed=lambda head: True)
        self._addons = BareAddonManager(addons)
        self._upstream = Upstream(sockets.upstream, sockets.upstream_tls, runtime, Connector())
        self._upstream.connector.prepare(sockets.upstream, sockets.upstream_addresses)
        self._tasks: set[asyncio.Task[None]] = set()
        self._connections: set[ClientConnection] = set()
        self._log = ThrottledLog(log)
        self._metrics_server: asyncio.Server | None = None
        self._stopping = False
        self._closing_stalled = asyncio.create_task(self._close_stalled_forever())

    async def start(self) -> None:
        if self._sockets.metrics:
            from neo.proxy.metrics_server import MetricsServer

            self._metrics_server = await asyncio.start_server(
                MetricsServer(self._runtime).answer, sock=self._sockets.metrics
            )
        self._resume()

    async def stop(self) -> None:
        """Wait until open requests are answered. Tunnels and event streams never end, so they are not waited for."""
        self._stopping = True
        for listener in self._sockets.listeners:
            self._accept(listener, BACKLOG)
            self._loop.remove_reader(listener)
            listener.close()
        if self._metrics_server:
            self._metrics_server.close()
        for connection in self._connections:
            connection.http_layer.stopping = True
        started = time.monotonic()
        while self._tasks and (waited := time.monotonic() - started) < _DRAIN_SECONDS:
            await asyncio.sleep(0.01)
            # A request may be on its way on a connection that looks idle.
            if waited > _GRACE_SECONDS:
                for connection in self._connections:
                    connection.close_if_idle()
                if not any(connection.is_busy for connection in self._connections):
                    break
        await asyncio.sleep(0.01)  # This lets the last hooks run.

    async def _close_stalled_forever(self) -> None:
        """A late look counts no more than a punctual one, so a slow worker does not blame its clients."""
        limits = self._clients.head_seconds, self._clients.send_seconds
        seconds = min(limits) / _LOOKS_PER_LIMIT
        while True:
            await asyncio.sleep(seconds)
            for connection in list(self._connections):
                if cause := await connection.close_if_stalled(*limits, seconds):
                    self._runtime.capture.counters.add(metrics.CLIENTS_TIMED_OUT, cause)
                    self._log.error(f"closed a connection whose client stalled for longer than --{cause}-timeout")

    def _resume(self) -> None:
        if not self._stopping:
            for listener in self._sockets.listeners:
                self._loop.add_reader(listener, self._accept, listener)

    def _accept(self, listener: socket.socket, limit: int = 0) -> None:
        # Accept only a few at a time, so that one worker does not take a whole burst while the others stand idle.
        for _ in range(limit or 1 + len(self._tasks) // 8):
            try:
                client, _ = listener.accept()
            except BlockingIOError:
                return
            except ConnectionError:
                continue
            except OSError as error:
                self._log.error(f"cannot accept a connection: {error.strerror}")
                self._loop.remove_reader(listener)
                self._loop.call_later(0.1, self._resume)
                return
            task = asyncio.create_task(self._serve(client, self._layers[listener]))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _serve(self, client: socket.socket, new_layer: NewLayer) -> None:
        reader, tls = EagerReader(), self._sockets.listener_tls
        try:
            async with PeerTimeout(_HANDSHAKE_SECONDS) if tls else contextlib.nullcontext():
                transport, protocol = await self._loop.connect_accepted_socket(
                    lambda: asyncio.StreamReaderProtocol(reader),
                    client,
                    ssl=tls,
                    ssl_handshake_timeout=math.inf if tls else None,
                )
        except OSError:
            client.close()
            return
        writer = asyncio.StreamWriter(transport, protocol, reader, self._loop)
        if writer.get_extra_info("peername") is None:  # The client has already disconnected.
            writer.close()
            return
        connection = ClientConnection(self._addons, reader, writer, self._upstream, new_layer)
        connection.http_layer.stopping = self._stopping
        self._connections.add(connection)
        try:
            await connection.serve()
        finally:
            self._connections.discard(connection)
