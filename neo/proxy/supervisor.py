"""The parent of the workers. It holds the port, and replaces a worker that has died or frozen."""

import contextlib
import ctypes
import logging
import os
import resource
import signal
import sys
import time
from functools import partial
from pathlib import Path
from typing import NoReturn

from neo.capture import metrics
from neo.capture.logs import BackgroundHandler
from neo.errors import NeoError
from neo.mirroring.liveness import Liveness, main_thread_state
from neo.mirroring.reload import ConfigWatcher
from neo.mirroring.shared_memory import SharedMemory
from neo.mirroring.stub.board import Board
from neo.mirroring.visits import Door
from neo.proxy.clients import ClientOptions
from neo.proxy.sockets import ProxySockets
from neo.proxy.visits_process import VisitsProcess
from neo.proxy.worker import CANNOT_LISTEN, STOP_SIGNALS, Worker

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_FROZEN_SECONDS = 5
_SPINNING_CPU_SECONDS = 10
_START_SECONDS = 60
_STOP_SECONDS = 65
_COUNT_SECONDS = 4
"""This much longer is needed if a worker was killed. Together they stay under the unit file's `TimeoutStopSec`."""
_SECONDS_BETWEEN_STARTS = 1
_PR_SET_PDEATHSIG = 1


class Supervisor:
    """It never loads mitmproxy, so that it stays small. Threads write its log and read its files, so it never waits."""

    def __init__(
        self,
        sockets: ProxySockets,
        clients: ClientOptions,
        workers: int,
        env_file: Path | None,
        log_handler: BackgroundHandler,
    ) -> None:
        self._sockets = sockets
        self._clients = clients
        self._shared = SharedMemory.create(workers)
        self._board = Board(workers, self._shared.descriptor) if sockets.stub_listener else None
        self._log_handler = log_handler
        log_handler.on_drop = partial(self._shared.supervisor_counters.add, metrics.LOG_LINES_DROPPED)
        self._watcher = ConfigWatcher(env_file, sockets.upstream)
        # A worker logs the changes, because after two quick edits its last valid settings may differ from ours.
        self._watcher.logs_changes = False
        self._fallback_secret = os.urandom(32)
        self._door = Door.create()
        processes = workers + 1  # The last is the visits process, which starts when it is first needed.
        self._pids: list[int | None] = [None] * processes
        self._started_at = [0.0] * processes
        self._liveness = [Liveness(_FROZEN_SECONDS, _SPINNING_CPU_SECONDS) for _ in range(processes)]
        self._died: set[int] = set()
        """The workers that ended without saving what they held, and that no successor has counted yet."""
        self._stopping = False

    def run(self) -> None:
        """Returns after SIGTERM or SIGINT, once open requests are answered and records are safe."""
        _set_limits()
        for number in STOP_SIGNALS:
            signal.signal(number, self._on_stop)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # Files reload anyway, and SIGHUP must not kill.
        self._watcher.start()  # A new worker inherits the last valid settings.
        try:
            while not self._stopping:
                self._supervise_workers()
                tick = time.monotonic()
                time.sleep(_TICK_SECONDS)
                if time.monotonic() - tick > _FROZEN_SECONDS / 2:
                    time.sleep(1)  # The whole machine was paused, so the workers need time to send a heartbeat.
        finally:
            self._stopping = True
            self._signal_workers(signal.SIGTERM)
            deadline = time.monotonic() + _STOP_SECONDS
            self._wait_for_workers(deadline)
            for worker in sorted(self._died):
                self._start_worker(worker)  # It only counts what the dead one held.
            self._wait_for_workers(deadline + _COUNT_SECONDS)

    def _on_stop(self, *_: object) -> None:
        self._stopping = True
        self._signal_workers(signal.SIGTERM)
        for listener in self._sockets.all:
            listener.close()

    def _supervise_workers(self) -> None:
        for worker, pid in enumerate(self._pids):
            counters = self._shared.worker_counters(worker)
            if pid is None:
                if time.monotonic() - self._started_at[worker] > _SECONDS_BETWEEN_STARTS and self._is_needed(worker):
                    self._start_worker(worker)
            elif (code := self._exit_code(worker)) is not None:
                if code == CANNOT_LISTEN:
                    flags = "--listen or --stub-listen" if self._board else "--listen"
                    raise NeoError(f"cannot listen: the address is already in use; give {flags} another address")
                if not self._stopping:
                    log.error("worker %d ended with code %d; starting another", pid, code)
                    counters.add(metrics.WORKER_RESTARTS)
            elif self._is_frozen(worker, pid):
                log.error("worker %d is frozen; killing it", pid)
                counters.set(metrics.HEARTBEAT, time.monotonic() + _START_SECONDS)
                os.kill(pid, signal.SIGKILL)

    def _is_needed(self, worker: int) -> bool:
        mirrors_visits = (config := self._watcher.config) is not None and config.settings.mirrors_visits
        return not self._stopping and (worker != self._shared.visits_process or mirrors_visits or worker in self._died)

    def _is_frozen(self, worker: int, pid: int) -> bool:
        counters = self._shared.worker_counters(worker)
        heartbeat, requests = counters.get(metrics.HEARTBEAT), counters.get(metrics.REQUESTS_SEEN)
        return self._liveness[worker].is_frozen(time.monotonic(), heartbeat, requests, partial(main_thread_state, pid))

    def _start_worker(self, worker: int) -> None:
        is_first = self._started_at[worker] == 0
        self._started_at[worker] = time.monotonic()
        self._shared.worker_counters(worker).set(metrics.HEARTBEAT, time.monotonic() + _START_SECONDS)
        parent = os.getpid()
        # The worker unblocks them once it can shut down cleanly.
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            with self._watcher.held_for_fork():
                if (pid := os.fork()) == 0:
                    self._run_worker(worker, parent, is_first)
            self._pids[worker] = pid
            self._died.discard(worker)
        except OSError as error:
            log.error("cannot start a worker: %s", error.strerror)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)

    def _run_worker(self, worker: int, parent: int, is_first: bool) -> NoReturn:
        code = 1
        try:
            if sys.platform == "linux":
                ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            self._log_handler.on_drop = partial(self._shared.worker_counters(worker).add, metrics.LOG_LINES_DROPPED)
            self._watcher.logs_changes = worker == 0
            if worker == self._shared.visits_process:
                code = VisitsProcess(self._sockets, self._shared, self._door, parent).run(
                    self._watcher, self._fallback_secret, serves=not self._stopping
                )
            else:
                code = Worker(self._sockets, self._clients, self._shared, self._door, self._board, worker, parent).run(
                    self._watcher, self._fallback_secret, is_first, serves=not self._stopping
                )
        except Exception:
            log.exception("a worker failed")
        finally:
            self._log_handler.flush()
            os._exit(code)

    def _wait_for_workers(self, deadline: float) -> None:
        while any(self._pids):
            time.sleep(0.01)
            for worker, pid in enumerate(self._pids):
                if not pid or self._exit_code(worker) is not None:
                    continue
                if self._is_frozen(worker, pid) or time.monotonic() > deadline:
                    os.kill(pid, signal.SIGKILL)

    def _signal_workers(self, number: int) -> None:
        for pid in filter(None, self._pids):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def _exit_code(self, worker: int) -> int | None:
        ended, status = os.waitpid(self._pids[worker] or 0, os.WNOHANG)
        if not ended:
            return None
        self._pids[worker] = None
        if (code := os.waitstatus_to_exitcode(status)) not in (0, CANNOT_LISTEN):
            self._died.add(worker)
        return code


def _set_limits() -> None:
    """Allows as many sockets as the system does, and no core dump, which would hold unmasked traffic."""
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
