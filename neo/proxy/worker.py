"""One worker: a minimal mitmproxy `Master` with Neo's addons and none of the stock ones."""

import asyncio
import gc
import logging
import os
import signal
import time

from neo.capture import metrics
from neo.mirroring.reload import SetupWatch
from neo.mirroring.runtime import Mirror
from neo.proxy.sockets import BACKLOG, Plan
from neo.proxy.supervisor import CANNOT_LISTEN, STOP_SIGNALS
from neo.text.quantities import Address

log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 0.5


class Worker:
    def __init__(self, plan: Plan, board: metrics.Board, number: int, parent: int) -> None:
        self._plan = plan
        self._board = board
        self._number = number
        self._parent = parent

    def run(self, watch: SetupWatch, spare_secret: bytes, is_first: bool) -> int:
        """The exit code. The process ends right after, so no task or thread is waited for."""
        return asyncio.new_event_loop().run_until_complete(self._serve(watch, spare_secret, is_first))

    async def _serve(self, watch: SetupWatch, spare_secret: bytes, is_first: bool) -> int:
        plan = self._plan
        # First, so that the writer starts up while mitmproxy loads.
        mirror = Mirror(watch, self._board, self._number, spare_secret, plan.upstream, plan.upstream_ca)
        from neo.proxy.listener import Listener

        listener = Listener(plan, mirror)
        stop = asyncio.Event()
        for number in STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        self._beat()
        gc.freeze()  # What is loaded by now stays, and no collection need pause traffic to look at it.
        if is_first:
            await mirror.await_store_check()
        try:
            for bound in reversed(plan.sockets):
                bound.listen(BACKLOG)
        except OSError:
            return CANNOT_LISTEN
        await listener.start()
        if is_first and self._number == 0:
            log.info("listening on %s in front of %s", Address(*plan.listener.getsockname()[:2]), plan.upstream)
        await stop.wait()
        await listener.stop()
        await mirror.close()
        return 0

    def _beat(self) -> None:
        if os.getppid() != self._parent:  # Only Linux ends a worker together with its parent.
            os._exit(1)
        self._board.worker_row(self._number).set(metrics.HEARTBEAT, time.monotonic())
        asyncio.get_running_loop().call_later(_HEARTBEAT_SECONDS, self._beat)
