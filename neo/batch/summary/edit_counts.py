"""Counts the edits of one kind of difference. Counts merge in any order and have a bounded size."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from neo.batch.bounded import trim
from neo.edit import EXACT_KINDS
from neo.edit.explain import Level

MAX_EDITS = 100
MAX_NARROWER_EDITS = 10


@dataclass(slots=True)
class EditCounts:
    """A tree. Below each pattern are some of the narrower edits that it explains, as the evidence for it."""

    times: int = 0
    narrower: dict[Level, "EditCounts"] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        """Whether nothing was dropped from the level below."""
        return self.times == sum(counts.times for counts in self.narrower.values())

    def add(self, levels: Sequence[Level], limit: int = MAX_EDITS) -> None:
        self.times += 1
        if levels:
            self.narrower.setdefault(levels[0], EditCounts()).add(levels[1:], MAX_NARROWER_EDITS)
            trim(self.narrower, limit, _patterns_first)

    def merge(self, other: "EditCounts", limit: int = MAX_EDITS) -> None:
        self.times += other.times
        for level, counts in other.narrower.items():
            self.narrower.setdefault(level, EditCounts()).merge(counts, MAX_NARROWER_EDITS)
        trim(self.narrower, limit, _patterns_first)


def _patterns_first(level: Level) -> tuple[bool, bool, Level]:
    """Any two numbers have a factor, so chance factors must not crowd out the other patterns."""
    return level[0].kind in EXACT_KINDS, level[0].kind == "multiplied", level
