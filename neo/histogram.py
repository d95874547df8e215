"""A histogram of timings. Its buckets grow by a fixed factor, so it stays small and merges exactly in any order."""

import math

import msgspec


class Histogram(msgspec.Struct):
    step: float
    """The natural logarithm of the factor between two buckets: 0.01 makes them about 1% wide."""
    counts: dict[int, int] = {}

    def add(self, value: float) -> None:
        """Count a value above 0."""
        bucket = round(math.log(value) / self.step)
        self.counts[bucket] = self.counts.get(bucket, 0) + 1

    def merge(self, other: "Histogram") -> None:
        for bucket, count in other.counts.items():
            self.counts[bucket] = self.counts.get(bucket, 0) + count

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    def value_at(self, rank: float) -> float:
        """The value with this rank, counted from 1 for the smallest. The histogram must not be empty."""
        for bucket in sorted(self.counts):
            rank -= self.counts[bucket]
            if rank <= 0:
                break
        return math.exp(bucket * self.step)

    def count_above(self, value: float) -> int:
        limit = round(math.log(value) / self.step)
        return sum(count for bucket, count in self.counts.items() if bucket > limit)
