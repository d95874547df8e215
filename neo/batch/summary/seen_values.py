"""Remembers whether each side's value varies from pair to pair. It merges in any order and has a bounded size."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from neo.batch.bounded import stable_hash
from neo.batch.pairing.control_outcome import Values

MANY_VALUES = 3


@dataclass(slots=True)
class SeenValues:
    """Holds the hashes of up to `MANY_VALUES` values of each side, from the pairs in which NEW differs from BASE."""

    base: set[int] = field(default_factory=set)
    new: set[int] = field(default_factory=set)
    control: set[int] = field(default_factory=set)
    """Only the values that neither of the other sides had in that pair."""
    pairs: int = 0
    pairs_with_three_values: int = 0

    @property
    def is_constant_on_new(self) -> bool:
        return len(self.new) == 1

    def add_pair(self, values: Sequence[Values]) -> None:
        self.pairs += 1
        has_third = False
        for base, new, third in values:
            _add(self.base, stable_hash(str(base)))
            _add(self.new, stable_hash(str(new)))
            if third is not None:
                _add(self.control, stable_hash(str(third)))
                has_third = True
        self.pairs_with_three_values += has_third

    def merge(self, other: "SeenValues") -> None:
        self.pairs += other.pairs
        self.pairs_with_three_values += other.pairs_with_three_values
        for mine, theirs in ((self.base, other.base), (self.new, other.new), (self.control, other.control)):
            for value_hash in theirs:
                _add(mine, value_hash)


def _add(hashes: set[int], value_hash: int) -> None:
    """Keeps the smallest hashes, so that the result does not depend on the order of the calls."""
    hashes.add(value_hash)
    if len(hashes) > MANY_VALUES:
        hashes.remove(max(hashes))
