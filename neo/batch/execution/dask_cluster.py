"""The same tasks on a Dask cluster, which runs a lost worker's tasks again."""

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

from neo.batch.execution.worker import Worker
from neo.batch.tasks import Task
from neo.errors import NeoError

try:
    import distributed
except ImportError as error:
    raise NeoError('--scheduler needs Dask: run pip install ".[dask]" in the checkout') from error

CONNECT_SECONDS = 15
SECONDS_WITHOUT_WORKERS = 120
_POLL_SECONDS = 2
_of_thread = threading.local()

R = TypeVar("R")


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address
        self.size = self._threads()

    def run(self, tasks: Sequence[Task[R]]) -> Iterator[tuple[Task[R], R]]:
        waiting = iter(tasks)
        running: dict[Any, Task[R]] = {}
        while True:
            for task in itertools.islice(waiting, max(0, 4 * self.size - len(running))):
                running[self._client.submit(_Errand(task), key="neo-" + os.urandom(16).hex())] = task
            if not running:
                return
            try:
                results = [(running.pop(future), self._result(future)) for future in self._done(list(running))]
            except CancelledError as error:
                raise NeoError(f"the Dask scheduler at {self._address} was lost, or cancelled the work") from error
            except (distributed.KilledWorker, OSError, ImportError) as error:
                raise NeoError(f"the Dask cluster at {self._address} gave up: {error}") from error
            yield from results

    def _done(self, futures: list[Any]) -> list[Any]:
        try:
            return list(distributed.wait(futures, _POLL_SECONDS, return_when="FIRST_COMPLETED").done)  # type: ignore[no-untyped-call]
        except TimeoutError:
            self.size = self._threads()
            return []

    def _result(self, future: Any) -> Any:
        """A result stays on its worker until fetched. If that one dies, Dask waits for another without end."""
        while True:
            try:
                return future.result(SECONDS_WITHOUT_WORKERS)
            except TimeoutError:
                if future.status == "error":  # The task's own.
                    raise
                self.size = self._threads()

    def _threads(self) -> int:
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
def connect(address: str) -> Iterator[Cluster]:
    # Dask logs a traceback for each fault that it also raises.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    logging.getLogger("distributed.utils").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise NeoError(f"cannot reach a Dask scheduler at {address} ({error}): give it as tcp://HOST:8786") from error
    with client:
        try:
            yield Cluster(client, address)
        except OSError as error:
            raise NeoError(f"lost the Dask scheduler at {address}: {error}") from error


class _Errand:
    """A task as a callable, since Dask would take the task's own fields for a graph to walk."""

    def __init__(self, task: Task[Any]) -> None:
        self._task = task
        self._version = version("neo-mirror")

    def __call__(self) -> Any:
        if (here := version("neo-mirror")) != self._version:
            raise NeoError(f"a Dask worker has Neo {here}, and this is {self._version}: install the same on all")
        if not hasattr(_of_thread, "worker"):
            _of_thread.worker = Worker()
        return _of_thread.worker.run(self._task)
