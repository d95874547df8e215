"""The structure of `result.json`, format 1."""

from datetime import datetime
from typing import Any, Literal

import msgspec

from neo.load.stats import Timings

Verdict = Literal["pass", "issues", "inconclusive"]
LATENCIES = ("mean", "p50", "p95", "p99", "max")
"""`Figures` has a field for each, such as `mean_ms`."""


class Figures(msgspec.Struct, kw_only=True):
    count: int
    failures: int
    per_second: float
    mean_ms: float | None
    p50_ms: float | None
    p95_ms: float | None
    p99_ms: float | None
    max_ms: float | None


class Phase(msgspec.Struct, kw_only=True):
    seconds: float
    total: Figures
    operations: dict[str, Figures]
    scenarios: dict[str, Figures]


class TimelinePoint(Figures, kw_only=True):
    second: int
    clients: int


class Clients(msgspec.Struct, kw_only=True):
    peak: int
    started: int
    by_token: int
    by_password: int
    with_errors: int
    error_share: float


class Error(msgspec.Struct, kw_only=True):
    operation: str
    cause: str
    place: str | None
    mistake: bool
    count: int


class Worker(msgspec.Struct, kw_only=True):
    name: str
    clients: int
    cpu_seconds: float
    memory_mb: float
    bottleneck: bool


class HostResult(msgspec.Struct, kw_only=True):
    """The results of the run against one host."""

    host: str
    started_at: datetime
    seconds: float
    interrupted: bool
    clients: Clients
    total: Figures
    failures_outside_requests: int
    """These failures are included in both `total.count` and `total.failures`."""
    operations: dict[str, Figures]
    scenarios: dict[str, Figures]
    phases: dict[str, Phase]
    errors: list[Error]
    warnings: list[str]
    gaps: list[str]
    """The reasons why the run is inconclusive, such as a lost worker."""
    workers: list[Worker]
    timeline: list[TimelinePoint]


class Check(msgspec.Struct, kw_only=True):
    rule: str
    measured: str | None
    """The value with its unit, or None if there was nothing to measure."""
    broken: bool


class Result(HostResult, kw_only=True):
    format: int = 1
    verdict: Verdict
    reasons: list[str]
    thresholds: list[Check]
    settings: dict[str, Any]
    baseline: HostResult | None

    @property
    def has_mistakes(self) -> bool:
        return any(error.mistake for error in [*self.errors, *(self.baseline.errors if self.baseline else [])])


def compute_figures(timings: Timings, seconds: float) -> Figures:
    def rounded(ms: float | None) -> float | None:
        return None if ms is None else round(ms, 3)

    timed = timings.timed
    return Figures(
        count=timings.count,
        failures=timings.failures,
        per_second=round(timed / seconds, 3) if seconds else 0,
        mean_ms=rounded(timings.sum_ms / timed if timed else None),
        p50_ms=rounded(timings.percentile(50)),
        p95_ms=rounded(timings.percentile(95)),
        p99_ms=rounded(timings.percentile(99)),
        max_ms=rounded(timings.max_ms if timed else None),
    )
