"""Opens the executor that runs the tasks: this process, a local worker for each core, or a Dask cluster."""

import itertools
import os
import queue
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from typing import Protocol, TypeVar

from neo.batch.execution.pair_limits import Guard
from neo.batch.execution.task import Task
from neo.batch.execution.worker import Worker

R = TypeVar("R")


class Executor(Protocol):
    size: int

    def run(self, tasks: Sequence[Task[R]]) -> Iterator[R]:
        """Yields the results in the order in which the tasks finish."""


@contextmanager
def open_executor(workers: int | None, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is not None:
        from neo.batch.execution.dask_cluster import connect

        with connect(scheduler) as cluster:
            yield cluster
    elif workers == 0:
        yield _InProcessExecutor()
    else:
        with ExitStack() as stack:
            yield _LocalExecutor(workers or _count_cores(), stack)


class _InProcessExecutor:
    size = 1

    def run(self, tasks: Sequence[Task[R]]) -> Iterator[R]:
        return (task.run(task.unit, Guard()) for task in tasks)


class _LocalExecutor:
    def __init__(self, size: int, stack: ExitStack) -> None:
        self.size = size
        # With a LIFO queue, a small job reuses the workers that have already started.
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        workers = [stack.enter_context(Worker()) for _ in range(size)]
        self._threads = stack.enter_context(ThreadPoolExecutor(size))
        for worker in workers:
            stack.callback(worker.interrupt)
            self._idle.put(worker)

    def run(self, tasks: Sequence[Task[R]]) -> Iterator[R]:
        waiting = iter(tasks)
        running: set[Future[R]] = set()
        while True:
            # With two tasks for each worker, results cannot pile up and no worker waits for a merge.
            for task in itertools.islice(waiting, 2 * self.size - len(running)):
                running.add(self._threads.submit(self._run_one, task))
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                running.remove(future)
                yield future.result()

    def _run_one(self, task: Task[R]) -> R:
        worker = self._idle.get()
        try:
            return worker.run(task)
        finally:
            self._idle.put(worker)


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
