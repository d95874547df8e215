"""Runs tasks on a Dask cluster. Dask runs the tasks of a lost worker again on another one."""

import itertools
import logging
import os
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any, TypeVar

from neo.batch.execution.task import Task
from neo.batch.execution.worker import Worker
from neo.errors import NeoError

try:
    import distributed
except ImportError as error:
    raise NeoError('--scheduler needs Dask: run pip install ".[dask]" in the checkout') from error

CONNECT_SECONDS = 15
SECONDS_WITHOUT_WORKERS = 120
_POLL_SECONDS = 2
_thread_state = threading.local()

R = TypeVar("R")


class DaskExecutor:
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address
        self.size = self._wait_for_threads()

    def run(self, tasks: Sequence[Task[R]]) -> Iterator[R]:
        waiting = iter(tasks)
        running: set[Any] = set()
        while True:
            for task in itertools.islice(waiting, max(0, 4 * self.size - len(running))):
                running.add(self._client.submit(_RemoteTask(task), key="neo-" + os.urandom(16).hex()))
            if not running:
                return
            try:
                results = [self._fetch_result(future) for future in self._pop_finished(running)]
            except CancelledError as error:
                raise NeoError(f"the Dask scheduler at {self._address} was lost, or cancelled the work") from error
            except (distributed.KilledWorker, OSError, ImportError) as error:
                raise NeoError(f"the Dask cluster at {self._address} gave up: {error}") from error
            yield from results

    def _pop_finished(self, running: set[Any]) -> list[Any]:
        try:
            done = distributed.wait(list(running), _POLL_SECONDS, return_when="FIRST_COMPLETED").done  # type: ignore[no-untyped-call]
        except TimeoutError:
            self.size = self._wait_for_threads()
            return []
        running.difference_update(done)
        return list(done)

    def _fetch_result(self, future: Any) -> Any:
        """A result stays on its worker until it is fetched. If that worker dies, Dask waits forever for another."""
        while True:
            try:
                return future.result(SECONDS_WITHOUT_WORKERS)
            except TimeoutError:
                if future.status == "error":  # The task itself raised the TimeoutError.
                    raise
                self.size = self._wait_for_threads()

    def _wait_for_threads(self) -> int:
        deadline = time.monotonic() + SECONDS_WITHOUT_WORKERS
        while not (threads := sum(self._client.nthreads().values())):
            if time.monotonic() > deadline:
                raise NeoError(
                    f"the Dask scheduler at {self._address} has had no worker for {SECONDS_WITHOUT_WORKERS} s: "
                    f"start one with `dask worker {self._address}`"
                )
            time.sleep(0.2)
        return int(threads)


@contextmanager
def connect(address: str) -> Iterator[DaskExecutor]:
    # Dask logs a traceback for each error that it also raises.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    logging.getLogger("distributed.utils").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise NeoError(f"cannot reach a Dask scheduler at {address} ({error}): give it as tcp://HOST:8786") from error
    with client:
        try:
            yield DaskExecutor(client, address)
        except OSError as error:
            raise NeoError(f"lost the Dask scheduler at {address}: {error}") from error


class _RemoteTask:
    """Wraps a task in a callable, because Dask would treat the task's own fields as a graph to traverse."""

    def __init__(self, task: Task[Any]) -> None:
        self._task = task
        self._version = version("neo-mirror")

    def __call__(self) -> Any:
        if (here := version("neo-mirror")) != self._version:
            raise NeoError(f"a Dask worker has Neo {here}, and this is {self._version}: install the same on all")
        if not hasattr(_thread_state, "worker"):
            _thread_state.worker = Worker()
        return _thread_state.worker.run(self._task)
