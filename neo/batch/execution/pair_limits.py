"""So that no single pair can crash or stall a run.

An exception or a long computation in Python ends only that pair. What Python cannot interrupt or survive ends the
worker's process, which leaves the pair's id behind; the unit then runs again without it.
"""

import mmap
import signal
from collections.abc import Callable, Mapping
from types import FrameType
from typing import TypeVar

CPU_SECONDS = 20
"""For all pairs of one id."""
EVERY_ID = "*"
ID_BYTES = 36

R = TypeVar("R")


class PairFailed(Exception):
    """With the cause, which holds no captured text."""


class _OutOfTime(BaseException):
    """Not an Exception, so that a comparator's own fallback cannot swallow it."""


class Guard:
    """Catches exceptions only: timers are for a process of our own."""

    def run(self, mirror_id: str, work: Callable[[], R]) -> R:
        try:
            return work()
        except PairFailed:
            raise
        except Exception as error:
            raise PairFailed(f"a bug in Neo raised {type(error).__name__}; `neo show` says where") from error


class ProcessGuard(Guard):
    def __init__(self, current: mmap.mmap, shunned: Mapping[str, str], seconds: float) -> None:
        self._current = current
        self._shunned = shunned
        self._seconds = seconds
        signal.signal(signal.SIGVTALRM, _interrupt)

    def run(self, mirror_id: str, work: Callable[[], R]) -> R:
        if cause := self._shunned.get(mirror_id) or self._shunned.get(EVERY_ID):
            raise PairFailed(cause)
        self._current[:] = mirror_id.encode()
        try:
            _set_timers(self._seconds)
            try:
                return super().run(mirror_id, work)
            finally:
                _set_timers(0)
        except _OutOfTime:
            raise PairFailed(too_slow(self._seconds)) from None
        finally:
            self._current[:] = bytes(ID_BYTES)


def too_slow(seconds: float) -> str:
    return f"comparing took more than {seconds:g} s"


def _set_timers(seconds: float) -> None:
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    # These two have no handler, so the kernel ends the process: when it is stuck in C, or waits for something.
    signal.setitimer(signal.ITIMER_PROF, 2 * seconds)
    signal.setitimer(signal.ITIMER_REAL, 15 * seconds)


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise _OutOfTime
