"""Latency of a route, kept as histograms so that parts merge exactly."""

import math
from collections import Counter
from dataclasses import dataclass, field

from neo.delta import Latency

_STEP = math.log(1.01)
_SHORTEST_MS = 0.01
_Z_95 = 1.96


@dataclass(slots=True)
class Timings:
    base: Counter[int] = field(default_factory=Counter)
    new: Counter[int] = field(default_factory=Counter)
    ratio: Counter[int] = field(default_factory=Counter)

    def add(self, base_ms: float, new_ms: float) -> None:
        if not (math.isfinite(base_ms) and math.isfinite(new_ms)):
            return
        base, new = math.log(max(base_ms, _SHORTEST_MS)), math.log(max(new_ms, _SHORTEST_MS))
        self.base[round(base / _STEP)] += 1
        self.new[round(new / _STEP)] += 1
        self.ratio[round((new - base) / _STEP)] += 1

    def merge(self, other: "Timings") -> None:
        self.base.update(other.base)
        self.new.update(other.new)
        self.ratio.update(other.ratio)

    def latency(self) -> Latency | None:
        pairs = self.ratio.total()
        if not pairs:
            return None
        # The median's interval by order statistics, which assumes nothing about the distribution.
        outer = math.floor((pairs + 1 - _Z_95 * math.sqrt(pairs)) / 2)
        bounded = outer >= 1
        return Latency(
            pairs=pairs,
            base_p50_ms=_ranked(self.base, 0.5 * pairs),
            new_p50_ms=_ranked(self.new, 0.5 * pairs),
            base_p95_ms=_ranked(self.base, 0.95 * pairs),
            new_p95_ms=_ranked(self.new, 0.95 * pairs),
            ratio=_ranked(self.ratio, 0.5 * pairs),
            ratio_low=_ranked(self.ratio, outer) if bounded else None,
            ratio_high=_ranked(self.ratio, pairs + 1 - outer) if bounded else None,
        )

    def slower_than(self, ratio: float) -> int:
        """How many pairs took more than `ratio` times as long on NEW."""
        limit = round(math.log(ratio) / _STEP)
        return sum(count for bucket, count in self.ratio.items() if bucket > limit)


def _ranked(histogram: Counter[int], rank: float) -> float:
    seen = 0
    for bucket in sorted(histogram):
        seen += histogram[bucket]
        if seen >= rank:
            break
    return float(f"{math.exp(bucket * _STEP):.3g}")
