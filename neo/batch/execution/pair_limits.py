"""Limits the time for comparing one id, so that no single pair can crash or stall a run.

An exception or a long computation in Python fails only that id. What Python cannot interrupt or survive ends the
worker's process. The id stays in shared memory, so the parent can run the unit again without it.
"""

import mmap
import signal
from collections.abc import Callable, Mapping
from types import FrameType
from typing import TypeVar

CPU_SECONDS = 20
"""The CPU time that all pairs of one id may take together."""
EVERY_ID = "*"
ID_BYTES = 36

R = TypeVar("R")


class PairFailed(Exception):
    """An id could not be compared. The message is the cause, and holds no captured text."""


class _OutOfTime(BaseException):
    """This is not an `Exception`, so that a comparator's own fallback cannot catch it."""


class Guard:
    """Turns an exception into `PairFailed`. It sets no timers, because it may run in the caller's process."""

    def run(self, mirror_id: str, work: Callable[[], R]) -> R:
        try:
            return work()
        except PairFailed:
            raise
        except Exception as error:
            raise PairFailed(f"a bug in Neo raised {type(error).__name__}; `neo show` says where") from error


class ProcessGuard(Guard):
    """The guard of a worker process. It also limits the time, and shares the current id with the parent."""

    def __init__(self, current_id: mmap.mmap, skipped_ids: Mapping[str, str], seconds: float) -> None:
        self._current_id = current_id
        self._skipped_ids = skipped_ids
        self._seconds = seconds
        signal.signal(signal.SIGVTALRM, _interrupt)

    def run(self, mirror_id: str, work: Callable[[], R]) -> R:
        if cause := self._skipped_ids.get(mirror_id) or self._skipped_ids.get(EVERY_ID):
            raise PairFailed(cause)
        self._current_id[:] = mirror_id.encode()
        try:
            _set_timers(self._seconds)
            try:
                return super().run(mirror_id, work)
            finally:
                _set_timers(0)
        except _OutOfTime:
            raise PairFailed(timeout_cause(self._seconds)) from None
        finally:
            self._current_id[:] = bytes(ID_BYTES)


def timeout_cause(seconds: float) -> str:
    return f"comparing took more than {seconds:g} s"


def _set_timers(seconds: float) -> None:
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    # These two timers have no handler, so the kernel ends a process that is stuck in C code or blocked.
    signal.setitimer(signal.ITIMER_PROF, 2 * seconds)
    signal.setitimer(signal.ITIMER_REAL, 15 * seconds)


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise _OutOfTime
