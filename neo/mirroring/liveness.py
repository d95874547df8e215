"""Tells a frozen process from a slow one.

A worker with little CPU and many clients can take many seconds for one round of its event loop, and sends no heartbeat
meanwhile. Killing it would fail all of those clients. A masking process on a busy host can take as long to start, and
its successor would be no faster. So a silent process is frozen only if it is blocked or spins.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

_PUNCTUAL_SECONDS = 0.75
"""A process whose heartbeat is younger than this needs no closer look."""


class ThreadState(NamedTuple):
    cpu_seconds: float
    is_runnable: bool
    """It runs, or waits only for a core."""


def main_thread_state(pid: int) -> ThreadState:
    """Without Linux's /proc it always looks blocked, so the heartbeat decides."""
    try:
        fields = Path(f"/proc/{pid}/task/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return ThreadState(0, is_runnable=False)
    return ThreadState((int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), fields[0] == b"R")


class Liveness:
    """What has been seen of one process. It does no I/O."""

    def __init__(self, blocked_seconds: float, spinning_cpu_seconds: float) -> None:
        self._blocked_seconds = blocked_seconds
        self._spinning_cpu_seconds = spinning_cpu_seconds
        self._progress = (0.0, 0.0)
        self._cpu_at_progress = self._cpu = self._ran_at = 0.0

    def is_frozen(self, now: float, heartbeat: float, work_done: float, read_thread: Callable[[], ThreadState]) -> bool:
        """Call this at least twice a second. `work_done` is any number that grows while the process gets on."""
        if now - heartbeat < _PUNCTUAL_SECONDS:
            return False
        thread = read_thread()
        if (heartbeat, work_done) != self._progress:
            self._progress, self._cpu_at_progress, self._ran_at = (heartbeat, work_done), thread.cpu_seconds, now
        if thread.is_runnable or thread.cpu_seconds != self._cpu:
            self._cpu, self._ran_at = thread.cpu_seconds, now
        is_blocked = now - self._ran_at > self._blocked_seconds
        is_spinning = thread.cpu_seconds - self._cpu_at_progress > self._spinning_cpu_seconds
        return now - heartbeat > self._blocked_seconds and (is_blocked or is_spinning)
