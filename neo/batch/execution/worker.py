"""Runs tasks in a child process, and restarts the process when a pair crashes it."""

import contextlib
import gc
import mmap
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from typing import Self, TypeVar

from neo.batch.execution import pair_limits
from neo.batch.execution.task import Task
from neo.errors import NeoError

_MAX_SKIPPED_IDS = 10
_MAX_CRASHES_OUTSIDE_A_PAIR = 3
_TIMER_EXIT_STATUSES = (-signal.SIGPROF, -signal.SIGALRM)
_SERVE = "import sys; sys.path[:] = sys.argv[2:]; from neo.batch.execution.worker import serve; serve(int(sys.argv[1]))"
# Nearly all objects of a pair are freed with it. By default, Python would search them for cycles several times first.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000

R = TypeVar("R")


class Worker:
    """Starts its process with the first task. It uses `subprocess`, as a Dask worker may not use `multiprocessing`."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._current_id = tempfile.TemporaryFile()  # noqa: SIM115
        self._current_id.truncate(pair_limits.ID_BYTES)

    def run(self, task: Task[R]) -> R:
        skipped_ids: dict[str, str] = {}
        crashes: Counter[str] = Counter()
        while True:
            process = self._process = self._process or self._start()
            assert process.stdin and process.stdout
            try:
                process.stdin.write(pickle.dumps((task, skipped_ids, pair_limits.CPU_SECONDS)))
                process.stdin.flush()
                result: R | Exception = pickle.load(process.stdout)
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                self._record_crash(task, self._stop(), skipped_ids, crashes)
                continue
            if isinstance(result, Exception):
                raise result
            return result

    def interrupt(self) -> None:
        """Makes `run` fail at once. Call it from another thread."""
        self._closed = True
        if process := self._process:
            process.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()
        self._current_id.close()

    def _start(self) -> subprocess.Popen[bytes]:
        if self._closed:
            raise NeoError("the comparison was interrupted")
        shared_fd = self._current_id.fileno()
        os.pwrite(shared_fd, bytes(pair_limits.ID_BYTES), 0)
        command = [sys.executable, "-c", _SERVE, str(shared_fd), *sys.path]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, pass_fds=[shared_fd])

    def _stop(self) -> int:
        process, self._process = self._process, None
        if process is None:
            return 0
        with contextlib.suppress(BrokenPipeError), process:
            process.kill()
        return process.wait()

    def _record_crash(self, task: Task[R], status: int, skipped_ids: dict[str, str], crashes: Counter[str]) -> None:
        mirror_id = os.pread(self._current_id.fileno(), pair_limits.ID_BYTES, 0).rstrip(b"\0").decode()
        crashes[mirror_id] += 1
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        if crashes[""] >= _MAX_CRASHES_OUTSIDE_A_PAIR or crashes.total() > 3 * _MAX_SKIPPED_IDS:
            raise NeoError(
                f"a worker keeps ending ({ending}) on the minute {task.unit.minute:%Y-%m-%dT%H:%MZ}: "
                "if memory is short, give fewer --workers"
            )
        if mirror_id and status in _TIMER_EXIT_STATUSES:
            skipped_ids[mirror_id] = pair_limits.timeout_cause(pair_limits.CPU_SECONDS)
        elif mirror_id and crashes[mirror_id] > 1:  # A single crash may have another cause than the pair.
            skipped_ids[mirror_id] = f"comparing crashed the worker ({ending})"
        if len(skipped_ids) >= _MAX_SKIPPED_IDS:
            skipped_ids[pair_limits.EVERY_ID] = (
                f"{_MAX_SKIPPED_IDS} pairs of the same minute crashed or stalled the worker"
            )


def serve(shared_fd: int) -> None:
    """Runs tasks in the child process until standard input ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Whatever a comparator prints must not end up among the results.
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    current_id = mmap.mmap(shared_fd, pair_limits.ID_BYTES)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with contextlib.suppress(EOFError, BrokenPipeError), results:
        while True:
            task, skipped_ids, seconds = pickle.load(sys.stdin.buffer)
            try:
                result = task.run(task.unit, pair_limits.ProcessGuard(current_id, skipped_ids, seconds))
            except NeoError as error:
                result = NeoError(str(error))
            except Exception:
                result = RuntimeError(f"in a worker:\n{traceback.format_exc()}")
            results.write(pickle.dumps(result))
            results.flush()
