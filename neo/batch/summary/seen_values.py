"""Remembers whether each side's value varies from pair to pair. It merges in any order and has a bounded size."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from neo.batch.bounded import stable_hash, trim
from neo.batch.pairing.control_outcome import Values

MANY_VALUES = 3


@dataclass(slots=True)
class SeenValues:
    """Holds the hashes of up to `MANY_VALUES` values of each side, from the pairs in which NEW differs from BASE."""

    base: dict[int, None] = field(default_factory=dict)
    new: dict[int, None] = field(default_factory=dict)
    control: dict[int, None] = field(default_factory=dict)
    """Only the values that neither of the other sides had in that pair."""
    pairs: int = 0
    pairs_with_three_values: int = 0

    @property
    def is_constant_on_new(self) -> bool:
        return len(self.new) == 1

    def add_pair(self, values: Sequence[Values]) -> None:
        base, new = (_hashes([one[side] for one in values]) for side in (0, 1))
        control = _hashes([one.third for one in values if one.third is not None])
        self.merge(SeenValues(base, new, control, 1, bool(control)))

    def merge(self, other: "SeenValues") -> None:
        self.pairs += other.pairs
        self.pairs_with_three_values += other.pairs_with_three_values
        for mine, theirs in ((self.base, other.base), (self.new, other.new), (self.control, other.control)):
            mine.update(theirs)
            trim(mine, MANY_VALUES)


def _hashes(values: list[object]) -> dict[int, None]:
    return {stable_hash(str(value)): None for value in values}
