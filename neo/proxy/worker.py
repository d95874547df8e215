"""One worker process: its start, its heartbeat and its shutdown."""

import asyncio
import gc
import logging
import os
import signal
import time

from neo.capture import metrics
from neo.mirroring.reload import ConfigWatcher
from neo.mirroring.shared_memory import SharedMemory
from neo.mirroring.stub.board import Board
from neo.mirroring.visits import Door
from neo.proxy.clients import ClientOptions
from neo.proxy.sockets import BACKLOG, ProxySockets
from neo.text.addresses import Address

log = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
CANNOT_LISTEN = 3
"""The exit code of a worker whose address is in use."""
_HEARTBEAT_SECONDS = 0.5
_MASKING_START_SECONDS = 0.5


class Worker:
    def __init__(
        self,
        sockets: ProxySockets,
        clients: ClientOptions,
        shared: SharedMemory,
        door: Door,
        board: Board | None,
        number: int,
        parent: int,
    ) -> None:
        self._sockets = sockets
        self._clients = clients
        self._shared = shared
        self._door = door
        self._board = board
        self._number = number
        self._parent = parent

    def run(self, watcher: ConfigWatcher, fallback_secret: bytes, is_first: bool, *, serves: bool) -> int:
        """Return the exit code. The process ends right after, so no task or thread is waited for.

        Every worker counts the losses of a dead one before it. One that does not serve then ends.
        """
        return asyncio.new_event_loop().run_until_complete(self._serve(watcher, fallback_secret, is_first, serves))

    async def _serve(self, watcher: ConfigWatcher, fallback_secret: bytes, is_first: bool, serves: bool) -> int:
        sockets = self._sockets
        # Late imports keep the supervisor small, and let the masking process start while mitmproxy loads.
        from neo.mirroring.runtime import MirrorRuntime

        runtime = MirrorRuntime(
            watcher, self._shared, self._number, fallback_secret, sockets.upstream, sockets.upstream_ca, self._door
        )
        if not serves:
            await runtime.close()
            return 0
        await runtime.masking.wait_until_started(_MASKING_START_SECONDS)
        from neo.proxy.listener import Listener

        listener = Listener(sockets, self._clients, runtime, self._board, self._number)
        stop = asyncio.Event()
        for number in STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        self._heartbeat()
        gc.freeze()  # What is loaded by now lives forever, so the garbage collector need not scan it.
        await runtime.wait_until_ready(checks_store=is_first)
        try:
            for bound in reversed(sockets.all):
                bound.listen(BACKLOG)
        except OSError:
            return CANNOT_LISTEN
        await listener.start()
        if is_first and self._number == 0:
            log.info("listening on %s in front of %s", Address(*sockets.listener.getsockname()[:2]), sockets.upstream)
            if sockets.stub_listener:
                log.info("the stub is listening on %s", Address(*sockets.stub_listener.getsockname()[:2]))
        await stop.wait()
        await listener.stop()
        await runtime.close()
        return 0

    def _heartbeat(self) -> None:
        if os.getppid() != self._parent:  # Only Linux ends a worker together with its parent.
            os._exit(1)
        self._shared.worker_counters(self._number).set(metrics.HEARTBEAT, time.monotonic())
        if self._board:
            self._board.rings[self._number].expire(time.time())
        asyncio.get_running_loop().call_later(_HEARTBEAT_SECONDS, self._heartbeat)
