"""What the master and its workers tell each other, as Locust messages. No credential and no code is among it."""

import msgspec

from neo.load.plan import Plan
from neo.load.stats import Tally

CHANNEL = "neo"


class Prepare(msgspec.Struct, tag=True):
    plan: Plan
    position: int
    workers: int


class Start(msgspec.Struct, tag=True):
    pass


class Stop(msgspec.Struct, tag=True):
    pass


class Hello(msgspec.Struct, tag=True):
    machine: str
    pid: int


class Refusal(msgspec.Struct, tag=True):
    reason: str


class Ready(msgspec.Struct, tag=True):
    weights: dict[str, float]
    accounts: int
    warnings: list[str]


class Effort(msgspec.Struct):
    """How hard a worker has had to work, since the start of the run."""

    seconds: float = 0
    cpu_seconds: float = 0
    strained_seconds: float = 0
    """The time in which it had no CPU to spare, or woke its clients late."""
    memory_mb: float = 0


class Report(msgspec.Struct, tag=True):
    tally: Tally
    """Since the last report."""
    present: int
    effort: Effort
    last: bool = False
    stuck: int = 0
    """Clients that had to be ended, because their scenario never came back."""


ToWorker = Prepare | Start | Stop
ToMaster = Hello | Refusal | Ready | Report
