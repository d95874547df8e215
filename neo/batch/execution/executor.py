"""Who runs the tasks: this process, a worker for each core, or a Dask cluster."""

import itertools
import os
import queue
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from typing import Protocol, TypeVar

from neo.batch.execution.pair_limits import Guard
from neo.batch.execution.worker import Worker
from neo.batch.tasks import Task

R = TypeVar("R")


class Crew(Protocol):
    size: int

    def run(self, tasks: Sequence[Task[R]]) -> Iterator[tuple[Task[R], R]]:
        """In the order in which they finish."""


@contextmanager
def hire(workers: int | None, scheduler: str | None) -> Iterator[Crew]:
    if scheduler is not None:
        from neo.batch.execution.dask_cluster import connect

        with connect(scheduler) as cluster:
            yield cluster
    elif workers == 0:
        yield _ThisProcess()
    else:
        with ExitStack() as stack:
            yield _LocalWorkers(workers or _cores(), stack)


class _ThisProcess:
    size = 1

    def run(self, tasks: Sequence[Task[R]]) -> Iterator[tuple[Task[R], R]]:
        return ((task, task.run(task.unit, Guard())) for task in tasks)


class _LocalWorkers:
    def __init__(self, size: int, stack: ExitStack) -> None:
        self.size = size
        # Last in, first out: a small job keeps to the workers that have already started.
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        workers = [stack.enter_context(Worker()) for _ in range(size)]
        self._threads = stack.enter_context(ThreadPoolExecutor(size))
        for worker in workers:
            stack.callback(worker.interrupt)
            self._idle.put(worker)

    def run(self, tasks: Sequence[Task[R]]) -> Iterator[tuple[Task[R], R]]:
        waiting = iter(tasks)
        running: dict[Future[R], Task[R]] = {}
        while True:
            # Few enough under way that results cannot pile up, and enough that no worker waits for a merge.
            for task in itertools.islice(waiting, 2 * self.size - len(running)):
                running[self._threads.submit(self._run_one, task)] = task
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()

    def _run_one(self, task: Task[R]) -> R:
        worker = self._idle.get()
        try:
            return worker.run(task)
        finally:
            self._idle.put(worker)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
