"""A worker: a child process that runs tasks, and is started again when a pair brings it down."""

import contextlib
import mmap
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from typing import TYPE_CHECKING, Self, TypeVar

from neo.batch.execution import pair_limits
from neo.errors import NeoError

if TYPE_CHECKING:
    from neo.batch.tasks import Task

_MOST_SHUNNED = 10
_TRIES_OUTSIDE_A_PAIR = 3
_TIMERS = (-signal.SIGPROF, -signal.SIGALRM)
_SERVE = "import sys; sys.path[:] = sys.argv[2:]; from neo.batch.execution.worker import serve; serve(int(sys.argv[1]))"

R = TypeVar("R")


class Worker:
    """A plain subprocess, since Dask's own workers may not use multiprocessing. It starts with the first task."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._current = tempfile.TemporaryFile()  # noqa: SIM115
        self._current.truncate(pair_limits.ID_BYTES)

    def run(self, task: "Task[R]") -> R:
        shunned: dict[str, str] = {}
        deaths: Counter[str] = Counter()
        while True:
            process = self._process = self._process or self._start()
            assert process.stdin and process.stdout
            try:
                process.stdin.write(pickle.dumps((task, shunned, pair_limits.CPU_SECONDS)))
                process.stdin.flush()
                result: R | Exception = pickle.load(process.stdout)
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                self._blame(task, self._stop(), shunned, deaths)
                continue
            if isinstance(result, Exception):
                raise result
            return result

    def interrupt(self) -> None:
        """From another thread: makes `run` give up at once."""
        self._closed = True
        if process := self._process:
            process.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()
        self._current.close()

    def _start(self) -> subprocess.Popen[bytes]:
        if self._closed:
            raise NeoError("the comparison was interrupted")
        shared = self._current.fileno()
        os.pwrite(shared, bytes(pair_limits.ID_BYTES), 0)
        command = [sys.executable, "-c", _SERVE, str(shared), *sys.path]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, pass_fds=[shared])

    def _stop(self) -> int:
        process, self._process = self._process, None
        if process is None:
            return 0
        with contextlib.suppress(BrokenPipeError), process:
            process.kill()
        return process.wait()

    def _blame(self, task: "Task[R]", status: int, shunned: dict[str, str], deaths: Counter[str]) -> None:
        mirror_id = os.pread(self._current.fileno(), pair_limits.ID_BYTES, 0).rstrip(b"\0").decode()
        deaths[mirror_id] += 1
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        if deaths[""] >= _TRIES_OUTSIDE_A_PAIR or deaths.total() > 3 * _MOST_SHUNNED:
            raise NeoError(
                f"a worker keeps ending ({ending}) on the minute {task.unit.minute:%Y-%m-%dT%H:%MZ}: "
                "if memory is short, give fewer --workers"
            )
        if mirror_id and status in _TIMERS:
            shunned[mirror_id] = pair_limits.too_slow(pair_limits.CPU_SECONDS)
        elif mirror_id and deaths[mirror_id] > 1:  # Once may be no fault of the pair's.
            shunned[mirror_id] = f"comparing crashed the worker ({ending})"
        if len(shunned) >= _MOST_SHUNNED:
            shunned[pair_limits.EVERY_ID] = f"{_MOST_SHUNNED} pairs of the same minute crashed or stalled the worker"


def serve(shared: int) -> None:
    """The child's side: runs tasks until standard input ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Whatever a comparator prints must not end up among the results.
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    current = mmap.mmap(shared, pair_limits.ID_BYTES)
    with contextlib.suppress(EOFError, BrokenPipeError), results:
        while True:
            task, shunned, seconds = pickle.load(sys.stdin.buffer)
            try:
                result = task.run(task.unit, pair_limits.ProcessGuard(current, shunned, seconds))
            except NeoError as error:
                result = NeoError(str(error))
            except Exception:
                result = RuntimeError(f"in a worker:\n{traceback.format_exc()}")
            results.write(pickle.dumps(result))
            results.flush()
