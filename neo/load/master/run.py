"""One plan's run and its workers, as far as the master has heard."""

import subprocess
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from neo.load.messages import Effort, Ready, Report
from neo.load.plan import Plan
from neo.load.stats import Tally


@dataclass(eq=False)
class Member:
    name: str
    process: subprocess.Popen[bytes] | None
    """None for a worker that joined from elsewhere."""
    ready: Ready | None = None
    report: Report = field(default_factory=lambda: Report(Tally(), 0, Effort()))
    lost: bool = False

    @property
    def is_over(self) -> bool:
        return self.lost or self.report.last


def warnings_of(members: Iterable[Member]) -> list[str]:
    """What the workers had to say before the run, each sentence once."""
    return list(dict.fromkeys(warning for member in members if member.ready for warning in member.ready.warnings))


@dataclass
class Run:
    plan: Plan
    members: list[Member]
    started_at: float = field(default_factory=time.time)
    seconds: float = 0
    tally: Tally = field(default_factory=Tally)
    interrupted: bool = False

    @property
    def present(self) -> int:
        return sum(member.report.present for member in self.members if not member.lost)
