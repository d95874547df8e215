"""The statistics of a run. They merge in any order, and their size does not grow with the number of requests."""

import math
from typing import Literal, TypeVar

import msgspec

from neo.histogram import Histogram

Kind = Literal["request", "block", "scenario"]
"""Only requests make up the totals: a block or a scenario is made of requests that are already counted."""

BUILT_IN_OPERATIONS = (
    "connect",
    "connect (events)",
    "connection",
    "authenticate",
    "authenticate (events)",
    "authenticate (password)",
    "authenticate (renewal)",
    "authenticate (token)",
)
"""The operations that Neo itself performs. The tables list them first, in this order."""

Key = TypeVar("Key")

_HISTOGRAM_STEP = 0.005
"""Buckets are 0.5% wide. Locust's own histogram is coarser: it rounds to whole milliseconds and to two digits."""
_MIN_MS = 0.001


class Timings(msgspec.Struct):
    count: int = 0
    failures: int = 0
    sum_ms: float = 0
    max_ms: float = 0
    histogram: Histogram = msgspec.field(default_factory=lambda: Histogram(_HISTOGRAM_STEP))

    def record(self, ms: float | None, failed: bool) -> None:
        """Count one step. `ms` is None for a failure outside any request, such as a dropped idle connection."""
        self.count += 1
        self.failures += failed
        if ms is not None:
            self.sum_ms += ms
            if ms > self.max_ms:
                self.max_ms = ms
            self.histogram.add(max(ms, _MIN_MS))

    def merge(self, other: "Timings") -> None:
        self.count += other.count
        self.failures += other.failures
        self.sum_ms += other.sum_ms
        self.max_ms = max(self.max_ms, other.max_ms)
        self.histogram.merge(other.histogram)

    @property
    def timed(self) -> int:
        return self.histogram.total

    def percentile(self, percent: int) -> float | None:
        """Return the nearest-rank percentile, or None if nothing was timed."""
        timed = self.timed
        return min(self.histogram.value_at(math.ceil(timed * percent / 100)), self.max_ms) if timed else None


class Cause(msgspec.Struct, frozen=True):
    operation: str
    cause: str
    place: str = ""
    """The `file:line`, if the scenario itself raised the error."""
    mistake: bool = False
    """Whether the error is a bug in the scenario: any exception other than `Failure` and `AssertionError`."""


class Stats(msgspec.Struct):
    steps: dict[tuple[Kind, str, str], Timings] = {}
    """The key is the step's kind, its name, and the phase in which it began."""
    totals: dict[str, Timings] = {}
    """The timings of all requests in each phase."""
    intervals: dict[int, Timings] = {}
    """The timings of all requests that ended in each interval of the timeline."""
    active_clients: dict[int, int] = {}
    """The number of clients in the middle of each interval."""
    clients: dict[str, int] = {}
    """Counts of clients: `started`, `with_errors`, `with_success`, `by_token`, `by_password` and `token_expired`."""
    causes: dict[Cause, int] = {}

    def merge(self, other: "Stats") -> None:
        _merge_timings(self.steps, other.steps)
        _merge_timings(self.totals, other.totals)
        _merge_timings(self.intervals, other.intervals)
        _merge_counts(self.active_clients, other.active_clients)
        _merge_counts(self.clients, other.clients)
        _merge_counts(self.causes, other.causes)


def get_or_add_timings(table: dict[Key, Timings], key: Key) -> Timings:
    return table.get(key) or table.setdefault(key, Timings())


def _merge_timings(table: dict[Key, Timings], other: dict[Key, Timings]) -> None:
    for key, timings in other.items():
        get_or_add_timings(table, key).merge(timings)


def _merge_counts(table: dict[Key, int], other: dict[Key, int]) -> None:
    for key, count in other.items():
        table[key] = table.get(key, 0) + count
