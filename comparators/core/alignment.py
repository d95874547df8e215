"""Lining up two sequences, in about linear time: list items, an element's children, lines of text.

Items that are surely the same become anchors: by identity, by being equal, or by a feature that only they have.
The longest run of anchors in order stands still, the other anchors moved, and the gaps are filled by likeness.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")
Pair = tuple[int, int]

ALWAYS = 0.0
NEVER = 2.0

_MAX_TABLE_CELLS = 400
_LOOK_AHEAD = 12
_RUN = 6
_ALIKE = 0.5


@dataclass(frozen=True)
class Traits(Generic[T]):
    """What a format knows about its items."""

    features: Callable[[T], Set[Hashable]]
    least_likeness: Callable[[T, T], float]
    """How alike two items must be, from ALWAYS to NEVER, to count as one item that changed."""
    identity: Callable[[T], Hashable | None] | None = None


@dataclass
class Alignment:
    """Positions. Items that are equal on both sides are left out."""

    pairs: list[Pair] = field(default_factory=list)
    removed: list[int] = field(default_factory=list)
    added: list[int] = field(default_factory=list)
    moved: list[Pair] = field(default_factory=list)


def align(
    base: Sequence[T], new: Sequence[T], base_keys: Sequence[Hashable], new_keys: Sequence[Hashable], traits: Traits[T]
) -> Alignment:
    """Items with equal keys are equal."""
    return _Aligner(base, new, base_keys, new_keys, traits).run()


def likeness(base: Set[Hashable], new: Set[Hashable]) -> float:
    return 2 * len(base & new) / (len(base) + len(new)) if base or new else 0.0


def differing_ranges(base: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[range, range]:
    """What is left of each without their common start and end."""
    start, base_end, new_end = 0, len(base), len(new)
    while start < base_end and start < new_end and base[start] == new[start]:
        start += 1
    while start < base_end and start < new_end and base[base_end - 1] == new[new_end - 1]:
        base_end -= 1
        new_end -= 1
    return range(start, base_end), range(start, new_end)


class _Aligner(Generic[T]):
    def __init__(
        self,
        base: Sequence[T],
        new: Sequence[T],
        base_keys: Sequence[Hashable],
        new_keys: Sequence[Hashable],
        traits: Traits[T],
    ) -> None:
        self._base, self._new = base, new
        self._base_keys, self._new_keys = base_keys, new_keys
        self._traits = traits
        self._features: dict[Hashable, Set[Hashable]] = {}
        self._partner: dict[int, int] = {}
        self._taken: set[int] = set()

    def run(self) -> Alignment:
        left, right = differing_ranges(self._base_keys, self._new_keys)
        if not left or not right:
            return Alignment(removed=list(left), added=list(right))
        if len(left) == len(right) == 1 and self._can_pair(left[0], right[0]):
            return Alignment(pairs=[(left[0], right[0])])

        if identity := self._traits.identity:
            self._anchor(_unique((identity(self._base[i]), i) for i in left),
                         _unique((identity(self._new[j]), j) for j in right))  # fmt: skip
        identified = dict(self._partner)
        self._anchor(_unique((self._base_keys[i], i) for i in left), _unique((self._new_keys[j], j) for j in right))
        self._anchor_by_features(self._free_base(left), self._free_new(right))
        anchors = dict(self._partner)
        still = _longest_run(sorted(anchors.items()))
        for (i, j), (next_i, next_j) in zip(
            [(left.start - 1, right.start - 1), *still], [*still, (left.stop, right.stop)], strict=True
        ):
            if next_i - i > 1 and next_j - j > 1:
                self._fill(self._free_base(range(i + 1, next_i)), self._free_new(range(j + 1, next_j)))

        found = self._result(left, right, sorted(anchors.items() - set(still)))
        if len(left) != len(right) or not (found.moved or found.removed):
            return found
        if Counter(self._base_keys[i] for i in left) == Counter(self._new_keys[j] for j in right):
            return Alignment(moved=found.moved or [(left[0], left[0])])
        if any(i != j for i, j in identified.items()):
            return found
        # In a tuple or a table's row, an equal value at another position is chance: [5, 7] against [7, 9].
        in_place = [(i, i) for i in left if self._base_keys[i] != self._new_keys[i]]
        edits = 2 * len(found.removed) + bool(found.moved) + sum(i not in anchors for i, _ in found.pairs)
        if sum(anchors.get(i) != i for i, _ in in_place) <= edits and all(self._can_pair(*at) for at in in_place):
            return Alignment(pairs=in_place)
        return found

    def _result(self, left: range, right: range, moved: list[Pair]) -> Alignment:
        # Repeated items make no anchors, so one of them that moved is left over on both sides.
        spare: dict[Hashable, list[int]] = {}
        for j in self._free_new(right):
            spare.setdefault(self._new_keys[j], []).append(j)
        for i in self._free_base(left):
            if equal := spare.get(self._base_keys[i]):
                self._join(i, equal.pop())
                moved.append((i, self._partner[i]))
        pairs = [(i, j) for i, j in sorted(self._partner.items()) if self._base_keys[i] != self._new_keys[j]]
        return Alignment(pairs, self._free_base(left), self._free_new(right), moved)

    def _anchor(self, base: dict[Hashable, int], new: dict[Hashable, int]) -> None:
        for key, i in base.items():
            if (j := new.get(key)) is not None and i not in self._partner and j not in self._taken:
                self._join(i, j)

    def _anchor_by_features(self, left: list[int], right: list[int]) -> None:
        if not left or not right:
            return
        base = _unique((feature, i) for i in left for feature in self._base_features(i))
        new = _unique((feature, j) for j in right for feature in self._new_features(j))
        votes = Counter((i, new[feature]) for feature, i in base.items() if feature in new)
        for (i, j), _ in sorted(votes.items(), key=lambda vote: (-vote[1], abs(vote[0][0] - vote[0][1]), vote[0])):
            free = i not in self._partner and j not in self._taken
            if free and self._likeness(i, j) >= _ALIKE and self._can_pair(i, j):
                self._join(i, j)

    def _fill(self, left: list[int], right: list[int]) -> None:
        if len(left) * len(right) <= _MAX_TABLE_CELLS:
            self._fill_by_table(left, right)
        else:
            for i, j in self._walk(left, right):
                if self._can_pair(i, j):
                    self._join(i, j)

    def _fill_by_table(self, left: list[int], right: list[int]) -> None:
        """The pairing in order with the most likeness."""
        best = [[0.0] * (len(right) + 1) for _ in range(len(left) + 1)]
        for x in reversed(range(len(left))):
            for y in reversed(range(len(right))):
                best[x][y] = max(best[x + 1][y], best[x][y + 1], best[x + 1][y + 1] + self._score(left[x], right[y]))
        x = y = 0
        while x < len(left) and y < len(right):
            score = self._score(left[x], right[y])
            if score > 0 and best[x][y] == best[x + 1][y + 1] + score:
                self._join(left[x], right[y])
                x, y = x + 1, y + 1
            elif best[x][y] == best[x + 1][y]:
                x += 1
            else:
                y += 1

    def _walk(self, left: list[int], right: list[int]) -> Iterator[Pair]:
        """Side by side through a long gap, skipping ahead on one side where that brings both back in step."""
        base, new = [self._base_keys[i] for i in left], [self._new_keys[j] for j in right]
        in_common = set(base) & set(new)
        x = y = 0
        while x < len(base) and y < len(new):
            if base[x] != new[y] and in_common and base[x + 1 : x + 1 + _RUN] != new[y + 1 : y + 1 + _RUN]:
                for skip in range(1, _LOOK_AHEAD):
                    if base[x] in in_common and base[x : x + _RUN] == new[y + skip : y + skip + _RUN]:
                        y += skip
                        break
                    if new[y] in in_common and base[x + skip : x + skip + _RUN] == new[y : y + _RUN]:
                        x += skip
                        break
            yield left[x], right[y]
            x, y = x + 1, y + 1

    def _score(self, i: int, j: int) -> float:
        if self._base_keys[i] == self._new_keys[j]:
            return 1.5
        least = self._traits.least_likeness(self._base[i], self._new[j])
        if least == NEVER or (alike := self._likeness(i, j)) < least:
            return -1.0
        return alike + (0.25 if least == ALWAYS else 0.01)

    def _can_pair(self, i: int, j: int) -> bool:
        least = self._traits.least_likeness(self._base[i], self._new[j])
        return least == ALWAYS or self._score(i, j) > 0

    def _likeness(self, i: int, j: int) -> float:
        return likeness(self._base_features(i), self._new_features(j))

    def _base_features(self, i: int) -> Set[Hashable]:
        return self._features_of(self._base_keys[i], self._base[i])

    def _new_features(self, j: int) -> Set[Hashable]:
        return self._features_of(self._new_keys[j], self._new[j])

    def _features_of(self, key: Hashable, item: T) -> Set[Hashable]:
        if (features := self._features.get(key)) is None:
            features = self._features[key] = self._traits.features(item)
        return features

    def _join(self, i: int, j: int) -> None:
        self._partner[i] = j
        self._taken.add(j)

    def _free_base(self, positions: range) -> list[int]:
        return [i for i in positions if i not in self._partner]

    def _free_new(self, positions: range) -> list[int]:
        return [j for j in positions if j not in self._taken]


def _unique(keyed: Iterable[tuple[Hashable | None, int]]) -> dict[Hashable, int]:
    positions: dict[Hashable, int] = {}
    for key, position in keyed:
        positions[key] = -1 if key in positions else position
    return {key: position for key, position in positions.items() if position >= 0 and key is not None}


def _longest_run(pairs: list[Pair]) -> list[Pair]:
    """The most pairs that are in order on both sides, by patience sorting."""
    ends: list[int] = []
    end_pairs: list[int] = []
    before: list[int] = []
    for at, (_, j) in enumerate(pairs):
        pile = bisect_left(ends, j)
        before.append(end_pairs[pile - 1] if pile else -1)
        ends[pile : pile + 1] = [j]
        end_pairs[pile : pile + 1] = [at]
    run = []
    at = end_pairs[-1] if pairs else -1
    while at >= 0:
        run.append(pairs[at])
        at = before[at]
    return run[::-1]
