"""Wraps Locust's master runner: waits for the workers, starts them together and merges their reports."""

import contextlib
import logging
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

# The master only passes messages, so it needs no gevent patching. Patching would break boto3 and threads.
os.environ["LOCUST_SKIP_MONKEY_PATCH"] = "1"

import gevent
import locust.runners
from locust.env import Environment
from locust.exception import RPCError

from neo.errors import NeoError
from neo.load import messages
from neo.load.master.processes import local_workers
from neo.load.master.run import Run, WorkerState, worker_warnings
from neo.load.plan import Plan
from neo.load.stats import Stats
from neo.load.worker_config import WorkerConfig
from neo.text.addresses import Address

_POLL_SECONDS = 0.1
_JOIN_TIMEOUT_SECONDS = 300
_HEARTBEAT_TIMEOUT_SECONDS = 30
_STOP_TIMEOUT_SECONDS = 10


class Master:
    def __init__(self, listen: Address) -> None:
        # With its default of three seconds, Locust would give up on a worker that is only busy.
        locust.runners.HEARTBEAT_LIVENESS = _HEARTBEAT_TIMEOUT_SECONDS
        logging.getLogger("locust").setLevel(logging.CRITICAL)
        try:
            host = socket.gethostbyname(listen.host) if ":" not in listen.host else f"[{listen.host}]"
            self._runner = Environment().create_master_runner(host, listen.port)
        except (RPCError, OSError, UnicodeError, SystemExit):
            raise NeoError(
                f"cannot listen on {listen}: the port is taken, or the address is not this machine's"
            ) from None
        self._runner.register_message(messages.CHANNEL, self._receive)
        loopback_for_wildcard = {"0.0.0.0": "127.0.0.1", "::": "::1"}
        self.address = Address(loopback_for_wildcard.get(listen.host, listen.host), self._runner.server.port)
        self.interrupted = False
        self._expected = 0
        self._processes: list[subprocess.Popen[bytes]] = []
        self._workers: dict[str, WorkerState] = {}
        self._stats = Stats()
        self._worker_error: str | None = None

    @contextlib.contextmanager
    def start_workers(self, config: WorkerConfig, local: int, remote: int) -> Iterator[None]:
        """Start the local workers and wait for all to join. In the block, Ctrl-C or SIGTERM ends a run cleanly."""
        self._expected = local + remote
        stop_signals = (signal.SIGINT, signal.SIGTERM)
        handlers = [signal.signal(number, self._interrupt) for number in stop_signals]
        try:
            with local_workers(local, self.address, config) as self._processes:
                deadline = time.monotonic() + _JOIN_TIMEOUT_SECONDS
                while len(self._workers) < self._expected:
                    self._wait_before_the_run()
                    if time.monotonic() > deadline:
                        raise NeoError(f"only {len(self._workers)} of {self._expected} workers joined in 5 minutes")
                yield
        finally:
            if remote:
                self._runner.quit()
            self._runner.greenlet.kill()
            self._runner.server.close(linger=0)  # type: ignore[no-untyped-call]
            for number, handler in zip(stop_signals, handlers, strict=True):
                signal.signal(number, handler)

    def run(self, plan: Plan, on_progress: Callable[[Run], None]) -> Run:
        run = Run(plan, list(self._workers.values()))
        self._stats = run.stats
        self._send_to_all(messages.Start())
        began, deadline = time.monotonic(), plan.max_duration + _HEARTBEAT_TIMEOUT_SECONDS
        while busy := {id: worker for id, worker in self._workers.items() if not worker.is_done}:
            self._wait()
            run.seconds = time.monotonic() - began
            if self.interrupted and not run.interrupted:
                run.interrupted, deadline = True, run.seconds + _STOP_TIMEOUT_SECONDS
                self._send_to_all(messages.Stop())
            for id, worker in busy.items():
                worker.lost = not worker.is_done and (self._is_gone(id) or run.seconds > deadline)
            on_progress(run)
        return run

    def prepare(self, plan: Plan) -> list[str]:
        """Tell every worker to load its scenarios and fetch its tokens. Return their warnings."""
        self._workers = {id: WorkerState(old.name, old.process) for id, old in self._workers.items() if not old.lost}
        if not self._workers:
            raise NeoError("every worker was lost, so the next run cannot start")
        for position, id in enumerate(self._workers):
            self._send(id, messages.Prepare(plan, position, len(self._workers)))
        while not all(worker.ready for worker in self._workers.values()):
            self._wait_before_the_run()
        first, *others = self._workers.values()
        for other in others:
            assert first.ready and other.ready
            if (first.ready.weights, first.ready.accounts) != (other.ready.weights, other.ready.accounts):
                raise NeoError(
                    f"{first.name} and {other.name} differ in scenarios or accounts: give all the same files"
                )
        return worker_warnings(self._workers.values())

    def _wait(self) -> None:
        gevent.sleep(_POLL_SECONDS)
        if self._worker_error:
            raise NeoError(self._worker_error)

    def _wait_before_the_run(self) -> None:
        self._wait()
        if self.interrupted:
            raise KeyboardInterrupt
        ended = any(process.poll() is not None for process in self._processes)
        if (ended and len(self._workers) < self._expected) or any(map(self._is_gone, self._workers)):
            raise NeoError("a worker ended before the run began")

    def _is_gone(self, id: str) -> bool:
        process, node = self._workers[id].process, self._runner.clients.get(id)
        return not node or node.state == locust.runners.STATE_MISSING or bool(process and process.poll() is not None)

    def _interrupt(self, *_: object) -> None:
        self.interrupted = True

    def _send(self, id: str, message: messages.ToWorker) -> None:
        self._runner.send_message(messages.CHANNEL, msgspec.msgpack.encode(message), id)  # type: ignore[arg-type]

    def _send_to_all(self, message: messages.ToWorker) -> None:
        for id in self._workers:
            self._send(id, message)

    def _receive(self, msg: Any, **_: Any) -> None:
        try:
            message = msgspec.msgpack.decode(msg.data, type=messages.ToMaster)
        except msgspec.DecodeError:
            self._worker_error = "a worker runs another version of Neo: install the same on every machine"
            return
        if isinstance(message, messages.Hello):
            self._register_worker(msg.node_id, message)
        elif worker := self._workers.get(msg.node_id):
            if isinstance(message, messages.WorkerError):
                self._worker_error = message.reason if worker.process else f"{worker.name}: {message.reason}"
            elif isinstance(message, messages.Ready):
                worker.ready = message
            else:
                worker.report = message
                self._stats.merge(message.stats)

    def _register_worker(self, id: str, hello: messages.Hello) -> None:
        local_processes = self._processes if hello.machine == socket.gethostname() else []
        process = next((process for process in local_processes if process.pid == hello.pid), None)
        remote_joined = sum(not worker.process for worker in self._workers.values())
        if process or remote_joined < self._expected - len(self._processes):
            self._workers[id] = WorkerState(f"worker {hello.pid} on {hello.machine}", process)
