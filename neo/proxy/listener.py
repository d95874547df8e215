"""Accepting a worker's share of the clients, and seeing them off at the end."""

import asyncio
import logging
import socket
import time

from mitmproxy.master import Master
from mitmproxy.options import Options

from neo.addons import steps
from neo.capture.logs import Complaints
from neo.mirroring.runtime import Mirror
from neo.mitm.connection import ClientConnection, Upstream
from neo.proxy.sockets import BACKLOG, Plan

log = logging.getLogger(__name__)

_HANDSHAKE_SECONDS = 30
_DRAIN_SECONDS = 30
_GRACE_SECONDS = 0.2


class Listener:
    def __init__(self, plan: Plan, mirror: Mirror) -> None:
        self._plan = plan
        self._mirror = mirror
        self._loop = asyncio.get_running_loop()
        self._master = Master(Options())
        self._master._legacy_log_events.uninstall()  # It would hand every log line to the addons.
        self._master.addons.add(*steps(mirror))  # type: ignore[no-untyped-call]
        self._upstream = Upstream(plan.upstream, plan.upstream_tls, mirror)
        self._tasks: set[asyncio.Task[None]] = set()
        self._connections: set[ClientConnection] = set()
        self._complaints = Complaints(log)
        self._monitor: asyncio.Server | None = None
        self._stopping = False

    async def start(self) -> None:
        if self._plan.monitor:
            from neo.proxy.metrics_server import Monitor

            self._monitor = await asyncio.start_server(Monitor(self._mirror).answer, sock=self._plan.monitor)
        self._resume()

    async def stop(self) -> None:
        """Open requests are answered. Tunnels and event streams, which have no end, are closed after them."""
        self._accept(BACKLOG)
        self._stopping = True
        self._loop.remove_reader(self._plan.listener)
        self._plan.listener.close()
        if self._monitor:
            self._monitor.close()
        for connection in self._connections:
            connection.relay.stopping = True
        started = time.monotonic()
        while self._tasks and (waited := time.monotonic() - started) < _DRAIN_SECONDS:
            await asyncio.sleep(0.01)
            # A request may be on its way on a connection that looks idle.
            if waited > _GRACE_SECONDS:
                for connection in self._connections:
                    connection.close_if_idle()
                if not any(connection.is_busy for connection in self._connections):
                    break
        await asyncio.sleep(0.01)  # The last hooks.

    def _resume(self) -> None:
        if not self._stopping:
            self._loop.add_reader(self._plan.listener, self._accept)

    def _accept(self, most: int = 0) -> None:
        # A few at a time, so that one worker does not take a whole burst while the others stand idle.
        for _ in range(most or 1 + len(self._tasks) // 8):
            try:
                client, _ = self._plan.listener.accept()
            except BlockingIOError:
                return
            except ConnectionError:
                continue
            except OSError as error:
                self._complaints.make(f"cannot accept a connection: {error.strerror}")
                self._loop.remove_reader(self._plan.listener)
                self._loop.call_later(0.1, self._resume)
                return
            task = asyncio.create_task(self._serve(client))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _serve(self, client: socket.socket) -> None:
        reader, tls = asyncio.StreamReader(), self._plan.listener_tls
        try:
            transport, protocol = await self._loop.connect_accepted_socket(
                lambda: asyncio.StreamReaderProtocol(reader),
                client,
                ssl=tls,
                ssl_handshake_timeout=_HANDSHAKE_SECONDS if tls else None,
            )
        except OSError:
            client.close()
            return
        writer = asyncio.StreamWriter(transport, protocol, reader, self._loop)
        if writer.get_extra_info("peername") is None:  # It has left already.
            writer.close()
            return
        connection = ClientConnection(self._master, reader, writer, self._upstream)
        connection.relay.stopping = self._stopping
        self._connections.add(connection)
        try:
            await connection.serve()
        finally:
            self._connections.discard(connection)
