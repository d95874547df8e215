"""Locust's master: gathers the workers, starts them together and adds up their reports."""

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

# The master only passes messages, which needs no patching; patched, this process would break boto3 and threads.
os.environ["LOCUST_SKIP_MONKEY_PATCH"] = "1"

import gevent
import locust.runners
from locust.env import Environment
from locust.exception import RPCError

from neo.errors import NeoError
from neo.load import messages
from neo.load.master.processes import local_workers
from neo.load.master.run import Member, Run, warnings_of
from neo.load.plan import Kit, Plan
from neo.load.stats import Tally
from neo.text.quantities import Address

_POLL_SECONDS = 0.1
_JOIN_SECONDS = 300
_SILENT_SECONDS = 30
_STOP_SECONDS = 10


class Master:
    def __init__(self, listen: Address) -> None:
        # Locust's three seconds would give up on a worker that is merely busy.
        locust.runners.HEARTBEAT_LIVENESS = _SILENT_SECONDS
        logging.getLogger("locust").setLevel(logging.CRITICAL)
        try:
            host = socket.gethostbyname(listen.host) if ":" not in listen.host else f"[{listen.host}]"
            self._runner = Environment().create_master_runner(host, listen.port)
        except (RPCError, OSError, SystemExit):
            raise NeoError(
                f"cannot listen on {listen}: the port is taken, or the address is not this machine's"
            ) from None
        self._runner.register_message(messages.CHANNEL, self._receive)
        everywhere = {"0.0.0.0": "127.0.0.1", "::": "::1"}
        self.address = Address(everywhere.get(listen.host, listen.host), self._runner.server.port)
        self.interrupted = False
        self._expected = 0
        self._processes: list[subprocess.Popen[bytes]] = []
        self._members: dict[str, Member] = {}
        self._tally = Tally()
        self._refusal: str | None = None

    @contextlib.contextmanager
    def gathered(self, kit: Kit, local: int, remote: int) -> Iterator[None]:
        """Within the block the workers are there, and Ctrl-C or SIGTERM ends a run in good order."""
        self._expected = local + remote
        stop_signals = (signal.SIGINT, signal.SIGTERM)
        handlers = [signal.signal(number, self._interrupt) for number in stop_signals]
        try:
            with local_workers(local, self.address, kit) as self._processes:
                deadline = time.monotonic() + _JOIN_SECONDS
                while len(self._members) < self._expected:
                    self._wait_before_the_run()
                    if time.monotonic() > deadline:
                        raise NeoError(f"only {len(self._members)} of {self._expected} workers joined in 5 minutes")
                yield
        finally:
            if remote:
                self._runner.quit()
            self._runner.greenlet.kill()
            self._runner.server.close(linger=0)  # type: ignore[no-untyped-call]
            for number, handler in zip(stop_signals, handlers, strict=True):
                signal.signal(number, handler)

    def run(self, plan: Plan, on_progress: Callable[[Run], None]) -> Run:
        run = Run(plan, list(self._members.values()))
        self._tally = run.tally
        self._tell_all(messages.Start())
        began, patience = time.monotonic(), plan.longest + _SILENT_SECONDS
        while busy := {id: member for id, member in self._members.items() if not member.is_over}:
            self._wait()
            run.seconds = time.monotonic() - began
            if self.interrupted and not run.interrupted:
                run.interrupted, patience = True, run.seconds + _STOP_SECONDS
                self._tell_all(messages.Stop())
            for id, member in busy.items():
                member.lost = not member.is_over and (self._is_gone(id) or run.seconds > patience)
            on_progress(run)
        return run

    def prepare(self, plan: Plan) -> list[str]:
        """Has every worker read its scenarios and fetch its tokens. Returns their warnings."""
        self._members = {id: Member(old.name, old.process) for id, old in self._members.items() if not old.lost}
        if not self._members:
            raise NeoError("no worker is left")
        for position, id in enumerate(self._members):
            self._tell(id, messages.Prepare(plan, position, len(self._members)))
        while not all(member.ready for member in self._members.values()):
            self._wait_before_the_run()
        first, *others = self._members.values()
        for other in others:
            assert first.ready and other.ready
            if (first.ready.weights, first.ready.accounts) != (other.ready.weights, other.ready.accounts):
                raise NeoError(
                    f"{first.name} and {other.name} differ in scenarios or accounts: give all the same files"
                )
        return warnings_of(self._members.values())

    def _wait(self) -> None:
        gevent.sleep(_POLL_SECONDS)
        if self._refusal:
            raise NeoError(self._refusal)

    def _wait_before_the_run(self) -> None:
        self._wait()
        if self.interrupted:
            raise KeyboardInterrupt
        ended = any(process.poll() is not None for process in self._processes)
        if (ended and len(self._members) < self._expected) or any(map(self._is_gone, self._members)):
            raise NeoError("a worker ended before the run began")

    def _is_gone(self, id: str) -> bool:
        process, node = self._members[id].process, self._runner.clients.get(id)
        return not node or node.state == locust.runners.STATE_MISSING or bool(process and process.poll() is not None)

    def _interrupt(self, *_: object) -> None:
        self.interrupted = True

    def _tell(self, id: str, message: messages.ToWorker) -> None:
        self._runner.send_message(messages.CHANNEL, msgspec.msgpack.encode(message), id)  # type: ignore[arg-type]

    def _tell_all(self, message: messages.ToWorker) -> None:
        for id in self._members:
            self._tell(id, message)

    def _receive(self, msg: Any, **_: Any) -> None:
        try:
            message = msgspec.msgpack.decode(msg.data, type=messages.ToMaster)
        except msgspec.DecodeError:
            self._refusal = "a worker runs another version of Neo: install the same on every machine"
            return
        if isinstance(message, messages.Hello):
            self._admit(msg.node_id, message)
        elif member := self._members.get(msg.node_id):
            if isinstance(message, messages.Refusal):
                self._refusal = message.reason if member.process else f"{member.name}: {message.reason}"
            elif isinstance(message, messages.Ready):
                member.ready = message
            else:
                member.report = message
                self._tally.add(message.tally)

    def _admit(self, id: str, hello: messages.Hello) -> None:
        here = self._processes if hello.machine == socket.gethostname() else []
        process = next((process for process in here if process.pid == hello.pid), None)
        joined = sum(not member.process for member in self._members.values())
        if process or joined < self._expected - len(self._processes):
            self._members[id] = Member(f"worker {hello.pid} on {hello.machine}", process)
