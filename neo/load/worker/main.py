"""A Locust worker process: `python -m neo.load.worker.main HOST:PORT`, with its config on standard input."""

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
from neo.load.worker.users import ClientPool, SlotUser
from neo.load.worker_config import WorkerConfig
from neo.text.addresses import Address, parse_address

_REPORT_SECONDS = 0.5
_TICK_SECONDS = 0.05
_BUSY_CPU_SHARE = 0.9
_LATE_SHARE = 0.25
_MAX_OPEN_FILES = 1_048_576
_PROCESS = psutil.Process()


class Worker:
    def __init__(self, master: Address, config: WorkerConfig) -> None:
        self._config = config
        self._stopped = False
        host = f"[{master.host}]" if ":" in master.host else master.host
        self._runner = Environment(user_classes=[SlotUser]).create_worker_runner(host, master.port)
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
            gevent.spawn(self._handle, message)

    def _handle(self, message: messages.Prepare | messages.Start) -> None:
        try:
            self._send(self._prepare(message) if isinstance(message, messages.Prepare) else self._run())
        except NeoError as error:
            self._send(messages.WorkerError(str(error)))
        except Exception as error:
            where = "".join(traceback.format_tb(error.__traceback__))
            self._send(messages.WorkerError(f"a worker crashed, which is a bug in Neo:\n{where}{type(error).__name__}"))

    def _prepare(self, message: messages.Prepare) -> messages.Ready:
        plan = message.plan
        random.seed(f"{plan.seed} {message.position}")
        if plan.transport == "socketio":
            import neo.load.client.socket_io  # noqa: F401  # A later import would delay the first clients.
        slots = range(message.position, plan.clients, message.workers)
        client_pool = SlotUser.client_pool = ClientPool(plan, self._config, slots)
        SlotUser.free_slots = iter(client_pool.slots)
        weights = {scenario.name: float(scenario.weight) for scenario in client_pool.scenarios}
        warnings = [*plan.jwt_ratio_warnings(client_pool.login.accounts), *client_pool.fetch_tokens()]
        return messages.Ready(weights, len(client_pool.login.accounts), warnings)

    def _run(self) -> messages.Report:
        collector, plan = SlotUser.client_pool.collector, SlotUser.client_pool.plan
        greenlets = self._runner.user_greenlets
        usage, cpu_at_start = messages.ResourceUsage(), time.process_time()
        collector.began = time.perf_counter()
        self._runner.spawn_users({SlotUser.__name__: len(SlotUser.client_pool.slots)})
        interval, late_seconds = 0, 0.0
        while len(greenlets) and not self._stopped and collector.now < plan.max_duration:
            due = collector.now + _TICK_SECONDS
            gevent.sleep(_TICK_SECONDS)
            late_seconds += collector.now - due
            while collector.now >= (interval + 0.5) * plan.interval_seconds:
                collector.stats.active_clients[interval] = collector.active_clients
                interval += 1
            if collector.now - usage.seconds >= _REPORT_SECONDS:
                _update_usage(usage, collector.now, time.process_time() - cpu_at_start, late_seconds)
                late_seconds = 0
                self._send(messages.Report(collector.take_stats(), collector.active_clients, usage))
        _update_usage(usage, collector.now, time.process_time() - cpu_at_start, late_seconds)
        stuck = 0 if self._stopped else len(greenlets)
        greenlets.kill(timeout=2)
        return messages.Report(collector.take_stats(), 0, usage, is_final=True, stuck_clients=stuck)


def _update_usage(usage: messages.ResourceUsage, seconds: float, cpu_seconds: float, late_seconds: float) -> None:
    elapsed = seconds - usage.seconds
    is_busy = cpu_seconds - usage.cpu_seconds > _BUSY_CPU_SHARE * elapsed
    is_late = late_seconds > _LATE_SHARE * elapsed
    if is_busy or is_late:
        usage.overloaded_seconds += elapsed
    usage.seconds, usage.cpu_seconds = seconds, cpu_seconds
    usage.memory_mb = max(usage.memory_mb, _PROCESS.memory_info().rss / MEGABYTE)


def _exit_with_parent() -> None:
    """Exit when the parent closes standard input. This needs a real thread, in case a scenario never yields."""
    monkey.get_original("os", "read")(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    config = msgspec.json.decode(sys.stdin.buffer.readline(), type=WorkerConfig)
    monkey.get_original("_thread", "start_new_thread")(_exit_with_parent, ())
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        soft_limit = _MAX_OPEN_FILES if hard_limit == resource.RLIM_INFINITY else hard_limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft_limit, hard_limit))
    # Neo has its own warning for a busy worker, and its own messages for a failed socket.
    locust.runners.CPU_WARNING_THRESHOLD = sys.maxsize
    logging.getLogger("websocket").disabled = True
    master = parse_address(sys.argv[1])
    try:
        worker = Worker(master, config)
    except ConnectionError:
        sys.exit(f"neo: no run answered at {master}")
    worker.serve()


if __name__ == "__main__":
    main()
