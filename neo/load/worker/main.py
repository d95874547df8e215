"""A Locust worker process: `python -m neo.load.worker.main HOST:PORT`, with its kit on standard input."""

import locust  # isort: skip  # First, so that it patches the standard library before anything else imports it.

import contextlib
import logging
import os
import random
import resource
import socket
import sys
import time
import traceback
from typing import Any

import gevent
import locust.runners
import msgspec
import psutil
from gevent import monkey
from locust.env import Environment

from neo.errors import NeoError
from neo.files import MEGABYTE
from neo.load import messages
from neo.load.plan import Kit
from neo.load.worker.users import Crowd, Seat
from neo.text.quantities import Address, parse_address

_REPORT_SECONDS = 0.5
_TICK_SECONDS = 0.05
_BUSY_CPU_SHARE = 0.9
_LATE_SHARE = 0.25
_MOST_FILES = 1_048_576
_PROCESS = psutil.Process()


class Worker:
    def __init__(self, master: Address, kit: Kit) -> None:
        self._kit = kit
        self._stopped = False
        host = f"[{master.host}]" if ":" in master.host else master.host
        self._runner = Environment(user_classes=[Seat]).create_worker_runner(host, master.port)
        self._runner.register_message(messages.CHANNEL, self._receive)
        self._send(messages.Hello(socket.gethostname(), os.getpid()))

    def serve(self) -> None:
        self._runner.greenlet.join()

    def _send(self, message: messages.ToMaster) -> None:
        self._runner.send_message(messages.CHANNEL, msgspec.msgpack.encode(message))  # type: ignore[arg-type]

    def _receive(self, msg: Any, **_: Any) -> None:
        message = msgspec.msgpack.decode(msg.data, type=messages.ToWorker)
        if isinstance(message, messages.Stop):
            self._stopped = True
        else:
            gevent.spawn(self._do, message)

    def _do(self, message: messages.Prepare | messages.Start) -> None:
        try:
            self._send(self._prepare(message) if isinstance(message, messages.Prepare) else self._run())
        except NeoError as error:
            self._send(messages.Refusal(str(error)))
        except Exception as error:
            where = "".join(traceback.format_tb(error.__traceback__))
            self._send(messages.Refusal(f"a worker crashed, which is a bug in Neo:\n{where}{type(error).__name__}"))

    def _prepare(self, message: messages.Prepare) -> messages.Ready:
        plan = message.plan
        random.seed(f"{plan.seed} {message.position}")
        if plan.transport == "socketio":
            import neo.load.client.socket_io  # noqa: F401  # Now, or its import would hold up the first clients.
        crowd = Seat.crowd = Crowd(plan, self._kit, range(message.position, plan.clients, message.workers))
        Seat.unfilled = iter(crowd.seats)
        weights = {scenario.name: float(scenario.weight) for scenario in crowd.scenarios}
        warnings = [*plan.jwt_ratio_warnings(crowd.doorway.accounts), *crowd.fetch_tokens()]
        return messages.Ready(weights, len(crowd.doorway.accounts), warnings)

    def _run(self) -> messages.Report:
        ledger, plan, seats = Seat.crowd.ledger, Seat.crowd.plan, self._runner.user_greenlets
        effort, cpu_at_start = messages.Effort(), time.process_time()
        ledger.began = time.perf_counter()
        self._runner.spawn_users({Seat.__name__: len(Seat.crowd.seats)})
        moment, late = 0, 0.0
        while len(seats) and not self._stopped and ledger.now < plan.longest:
            due = ledger.now + _TICK_SECONDS
            gevent.sleep(_TICK_SECONDS)
            late += ledger.now - due
            while ledger.now >= (moment + 0.5) * plan.moment_seconds:
                ledger.tally.present[moment] = ledger.present
                moment += 1
            if ledger.now - effort.seconds >= _REPORT_SECONDS:
                _update(effort, ledger.now, time.process_time() - cpu_at_start, late)
                late = 0
                self._send(messages.Report(ledger.take(), ledger.present, effort))
        _update(effort, ledger.now, time.process_time() - cpu_at_start, late)
        stuck = 0 if self._stopped else len(seats)
        seats.kill(timeout=2)
        return messages.Report(ledger.take(), 0, effort, last=True, stuck=stuck)


def _update(effort: messages.Effort, seconds: float, cpu_seconds: float, late: float) -> None:
    interval = seconds - effort.seconds
    if cpu_seconds - effort.cpu_seconds > _BUSY_CPU_SHARE * interval or late > _LATE_SHARE * interval:
        effort.strained_seconds += interval
    effort.seconds, effort.cpu_seconds = seconds, cpu_seconds
    effort.memory_mb = max(effort.memory_mb, _PROCESS.memory_info().rss / MEGABYTE)


def _end_with_parent() -> None:
    """In a real thread, so that it works even if a scenario never yields. The parent holds our input open."""
    monkey.get_original("os", "read")(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    kit = msgspec.json.decode(sys.stdin.buffer.readline(), type=Kit)
    monkey.get_original("_thread", "start_new_thread")(_end_with_parent, ())
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        wanted = _MOST_FILES if most_files == resource.RLIM_INFINITY else most_files
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most_files))
    # Neo has its own warning for a busy worker, and its own words for a failed socket.
    locust.runners.CPU_WARNING_THRESHOLD = sys.maxsize
    logging.getLogger("websocket").disabled = True
    master = parse_address(sys.argv[1])
    try:
        worker = Worker(master, kit)
    except ConnectionError:
        sys.exit(f"neo: no run answered at {master}")
    worker.serve()


if __name__ == "__main__":
    main()
