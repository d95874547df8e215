"""The messages that the master and its workers exchange through Locust. They never hold credentials or code."""

import msgspec

from neo.load.plan import Plan
from neo.load.stats import Stats

CHANNEL = "neo"


class Prepare(msgspec.Struct, tag=True):
    plan: Plan
    position: int
    """The index of this worker, from 0."""
    workers: int


class Start(msgspec.Struct, tag=True):
    pass


class Stop(msgspec.Struct, tag=True):
    pass


class Hello(msgspec.Struct, tag=True):
    machine: str
    pid: int


class WorkerError(msgspec.Struct, tag=True):
    reason: str


class Ready(msgspec.Struct, tag=True):
    weights: dict[str, float]
    accounts: int
    warnings: list[str]


class ResourceUsage(msgspec.Struct):
    """A worker's use of CPU and memory since the start of the run."""

    seconds: float = 0
    cpu_seconds: float = 0
    overloaded_seconds: float = 0
    """The time in which the worker had no spare CPU, or woke its clients late."""
    memory_mb: float = 0


class Report(msgspec.Struct, tag=True):
    stats: Stats
    """What the worker has counted since its last report."""
    active_clients: int
    usage: ResourceUsage
    is_final: bool = False
    stuck_clients: int = 0
    """The number of clients that were killed because their scenario never returned."""


ToWorker = Prepare | Start | Stop
ToMaster = Hello | WorkerError | Ready | Report
