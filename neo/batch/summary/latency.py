"""Keeps the latency of a route in histograms, so that partial results merge exactly."""

import math
from dataclasses import dataclass, field

from neo.delta import Latency
from neo.histogram import Histogram

_STEP = math.log(1.01)
_MIN_MS = 0.01
_Z_95 = 1.96


@dataclass(slots=True)
class PairedLatency:
    base: Histogram = field(default_factory=lambda: Histogram(_STEP))
    new: Histogram = field(default_factory=lambda: Histogram(_STEP))
    ratio: Histogram = field(default_factory=lambda: Histogram(_STEP))

    def add(self, base_ms: float, new_ms: float) -> None:
        base_ms, new_ms = max(base_ms, _MIN_MS), max(new_ms, _MIN_MS)
        if math.isfinite(base_ms) and math.isfinite(new_ms / base_ms):
            self.base.add(base_ms)
            self.new.add(new_ms)
            self.ratio.add(new_ms / base_ms)

    def merge(self, other: "PairedLatency") -> None:
        self.base.merge(other.base)
        self.new.merge(other.new)
        self.ratio.merge(other.ratio)

    def latency(self) -> Latency | None:
        pairs = self.ratio.total
        if not pairs:
            return None
        # The median's confidence interval comes from order statistics, which assume nothing about the distribution.
        outer = math.floor((pairs + 1 - _Z_95 * math.sqrt(pairs)) / 2)
        bounded = outer >= 1
        return Latency(
            pairs=pairs,
            base_p50_ms=_rounded_value_at(self.base, 0.5 * pairs),
            new_p50_ms=_rounded_value_at(self.new, 0.5 * pairs),
            base_p95_ms=_rounded_value_at(self.base, 0.95 * pairs),
            new_p95_ms=_rounded_value_at(self.new, 0.95 * pairs),
            ratio=_rounded_value_at(self.ratio, 0.5 * pairs),
            ratio_low=_rounded_value_at(self.ratio, outer) if bounded else None,
            ratio_high=_rounded_value_at(self.ratio, pairs + 1 - outer) if bounded else None,
        )

    def count_slower_than(self, ratio: float) -> int:
        """Counts the pairs that took more than `ratio` times as long on NEW."""
        return self.ratio.count_above(ratio)


def _rounded_value_at(histogram: Histogram, rank: float) -> float:
    return float(f"{histogram.value_at(rank):.3g}")
