"""Matches the calls of one name by their content: equal ones first, then the most similar."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from neo.batch.pairing.sandbox.made_calls import Cells, MadeCall

_MAX_COMPARISONS = 10_000
_WORD = re.compile(r"\w+")


class Row(NamedTuple):
    """One row of a call. Three INSERTs of one row each therefore equal one INSERT of three."""

    call: MadeCall
    cells: Cells

    @property
    def content(self) -> str:
        if self.call.twin is not None:
            return str(self.call.twin)
        if self.call.values is not None:
            return json.dumps(
                [self.call.name, self.call.operation.clauses, sorted(self.cells.items(), key=lambda cell: cell[0])]
            )
        request = self.call.record.request
        return repr((request.url, request.headers, request.body, request.withheld))

    @property
    def features(self) -> set[object]:
        if self.call.values is None:
            return {"", *_WORD.findall(self.content[:4000])}
        return {"", *self.call.operation.clauses.items(), *((key, str(value)) for key, value in self.cells.items())}


RowPairs = list[tuple[Row, Row]]


def rows_of(calls: Sequence[MadeCall]) -> list[Row]:
    return [Row(call, cells) for call in calls for cells in call.rows]


def match_equal(base: list[Row], new: list[Row]) -> tuple[RowPairs, list[Row], list[Row]]:
    """Returns the pairs of equal rows, and what is left on each side."""
    waiting: defaultdict[str, list[Row]] = defaultdict(list)
    for row in reversed(base):
        waiting[row.content].append(row)
    pairs, extra = [], []
    for row in new:
        if equal := waiting[row.content]:
            pairs.append((equal.pop(), row))
        else:
            extra.append(row)
    dropped = sorted((row for rows in waiting.values() for row in rows), key=lambda row: row.call.facts.index)
    return pairs, dropped, extra


def match_closest(base: list[Row], new: list[Row]) -> tuple[RowPairs, list[Row], list[Row]]:
    """Pairs as many rows as it can. Of equally close rows, it takes them in order."""
    chosen = dict(zip(range(len(base)), range(len(new)), strict=False))
    if 1 < len(base) * len(new) <= _MAX_COMPARISONS:
        ours, theirs = ([row.features for row in rows] for rows in (base, new))
        distances = sorted(
            (len(one ^ other) / len(one | other), at, other_at)
            for at, one in enumerate(ours)
            for other_at, other in enumerate(theirs)
        )
        chosen, taken = {}, set()
        for _, at, other_at in distances:
            if at not in chosen and other_at not in taken:
                chosen[at] = other_at
                taken.add(other_at)
    taken = set(chosen.values())
    return (
        [(base[at], new[other_at]) for at, other_at in chosen.items()],
        [row for at, row in enumerate(base) if at not in chosen],
        [row for at, row in enumerate(new) if at not in taken],
    )
