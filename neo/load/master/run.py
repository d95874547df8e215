"""The state of a run and of its workers, as last reported to the master."""

import subprocess
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from neo.load.messages import Ready, Report, ResourceUsage
from neo.load.plan import Plan
from neo.load.stats import Stats


@dataclass(eq=False)
class WorkerState:
    name: str
    process: subprocess.Popen[bytes] | None
    """This is None for a worker that joined with `--join`."""
    ready: Ready | None = None
    report: Report = field(default_factory=lambda: Report(Stats(), 0, ResourceUsage()))
    lost: bool = False

    @property
    def is_done(self) -> bool:
        return self.lost or self.report.is_final


def worker_warnings(workers: Iterable[WorkerState]) -> list[str]:
    """Return the warnings that the workers sent before the run, without duplicates."""
    return list(dict.fromkeys(warning for worker in workers if worker.ready for warning in worker.ready.warnings))


@dataclass
class Run:
    plan: Plan
    workers: list[WorkerState]
    started_at: float = field(default_factory=time.time)
    seconds: float = 0
    stats: Stats = field(default_factory=Stats)
    interrupted: bool = False

    @property
    def active_clients(self) -> int:
        return sum(worker.report.active_clients for worker in self.workers if not worker.lost)
