"""What workers count. Tallies add up in any order, and their size does not grow with the number of requests."""

import math
from typing import Literal, TypeVar

import msgspec

from neo.histogram import Histogram

Kind = Literal["request", "block", "scenario"]
"""Only requests make up the totals: a block or a scenario is made of requests that are already counted."""

ENTRY_STEPS = (
    "connect",
    "connect (events)",
    "connection",
    "authenticate",
    "authenticate (events)",
    "authenticate (password)",
    "authenticate (token)",
)
"""Neo's own operations, in the order in which the tables open with them."""

Key = TypeVar("Key")

_HISTOGRAM_STEP = 0.005
"""Buckets are 0.5% wide, where Locust's own round to whole milliseconds and to two digits."""
_SHORTEST_MS = 0.001


class Timings(msgspec.Struct):
    count: int = 0
    failures: int = 0
    sum_ms: float = 0
    max_ms: float = 0
    histogram: Histogram = msgspec.field(default_factory=lambda: Histogram(_HISTOGRAM_STEP))

    def note(self, ms: float | None, failed: bool) -> None:
        """Without a time, it is a failure that no request had, such as a dropped idle connection."""
        self.count += 1
        self.failures += failed
        if ms is not None:
            self.sum_ms += ms
            if ms > self.max_ms:
                self.max_ms = ms
            self.histogram.add(max(ms, _SHORTEST_MS))

    def add(self, other: "Timings") -> None:
        self.count += other.count
        self.failures += other.failures
        self.sum_ms += other.sum_ms
        self.max_ms = max(self.max_ms, other.max_ms)
        self.histogram.merge(other.histogram)

    @property
    def timed(self) -> int:
        return self.histogram.total

    def percentile(self, percent: int) -> float | None:
        """By nearest rank."""
        timed = self.timed
        return min(self.histogram.value_at(math.ceil(timed * percent / 100)), self.max_ms) if timed else None


class Cause(msgspec.Struct, frozen=True):
    operation: str
    cause: str
    place: str = ""
    """`file:line`, if the scenario itself raised it."""
    mistake: bool = False


class Tally(msgspec.Struct):
    steps: dict[tuple[Kind, str, str], Timings] = {}
    """By kind, name and the phase in which the step began."""
    totals: dict[str, Timings] = {}
    """By phase."""
    moments: dict[int, Timings] = {}
    """The totals again, by the moment in which the step ended."""
    present: dict[int, int] = {}
    """Clients, in the middle of each moment."""
    clients: dict[str, int] = {}
    """How many `started`, came `with_errors` and `with_success`, and signed in `by_token` and `by_password`."""
    causes: dict[Cause, int] = {}

    def add(self, other: "Tally") -> None:
        _add_timings(self.steps, other.steps)
        _add_timings(self.totals, other.totals)
        _add_timings(self.moments, other.moments)
        _add_counts(self.present, other.present)
        _add_counts(self.clients, other.clients)
        _add_counts(self.causes, other.causes)


def timings_at(table: dict[Key, Timings], key: Key) -> Timings:
    return table.get(key) or table.setdefault(key, Timings())


def _add_timings(table: dict[Key, Timings], other: dict[Key, Timings]) -> None:
    for key, timings in other.items():
        timings_at(table, key).add(timings)


def _add_counts(table: dict[Key, int], other: dict[Key, int]) -> None:
    for key, count in other.items():
        table[key] = table.get(key, 0) + count
