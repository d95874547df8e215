"""Starts and stops this machine's worker processes."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator

import msgspec

from neo.errors import NeoError
from neo.load.worker_config import WorkerConfig
from neo.text.addresses import Address


def cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def local_workers(count: int, master: Address, config: WorkerConfig) -> Iterator[list[subprocess.Popen[bytes]]]:
    # -P keeps a file of the current folder, such as a scenario named locust.py, from hiding a library.
    command = [sys.executable, "-P", "-u", "-m", "neo.load.worker.main", str(master)]
    environment = {name: value for name, value in os.environ.items() if name != "LOCUST_SKIP_MONKEY_PATCH"}
    processes: list[subprocess.Popen[bytes]] = []
    try:
        for _ in range(count):
            # A new session keeps Ctrl-C from the worker. What a scenario prints goes to standard error.
            processes.append(
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, env=environment, start_new_session=True)
            )
        # Credentials go through a pipe: arguments and files can be read by others.
        line = msgspec.json.encode(config) + b"\n"
        for process in processes:
            with contextlib.suppress(BrokenPipeError):
                assert process.stdin
                process.stdin.write(line)
                process.stdin.flush()
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def join(master: Address, config: WorkerConfig, count: int | None) -> None:
    """Run workers on this machine for the run that listens at `master`, until it ends."""
    with local_workers(count or cpu_count(), master, config) as processes:
        if any([process.wait() for process in processes]):  # noqa: C419  # The list waits for every process.
            raise NeoError(f"a worker failed: check that `neo load --listen` is running at {master}")
