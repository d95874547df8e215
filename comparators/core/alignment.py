"""Aligns two sequences in about linear time: list items, an element's children, or lines of text.

Two items that are certainly the same item form an anchor: they have the same identity, are equal, or share a feature
that no other item has. The longest run of anchors that is in order on both sides did not move, and all other anchors
did. The items in the gaps between those anchors are then paired by similarity.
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
MIN_SIMILARITY = 0.5
"""Two items at different positions must be this similar to count as one item that moved and changed."""

_MAX_TABLE_CELLS = 400
_LOOK_AHEAD = 12
_RESYNC_LENGTH = 6


@dataclass(frozen=True)
class MatchRules(Generic[T]):
    """Tells the aligner how to recognise the same item on both sides."""

    features: Callable[[T], Set[Hashable]]
    min_similarity: Callable[[T, T], float]
    """Returns the similarity, from ALWAYS to NEVER, that two items need to count as one item that changed."""
    identity: Callable[[T], Hashable | None] | None = None


@dataclass
class Alignment:
    """The positions of the items that changed, came, went or moved. `pairs` leaves out equal items."""

    pairs: list[Pair] = field(default_factory=list)
    removed: list[int] = field(default_factory=list)
    added: list[int] = field(default_factory=list)
    moved: list[Pair] = field(default_factory=list)
    anchors: Set[Pair] = frozenset()
    """The pairs that are certain. The others were made by position and similarity."""

    @property
    def distance_moved(self) -> int:
        return max(1, sum(abs(i - j) for i, j in self.moved))


def align(
    base: Sequence[T],
    new: Sequence[T],
    base_keys: Sequence[Hashable],
    new_keys: Sequence[Hashable],
    rules: MatchRules[T],
) -> Alignment:
    """Align two sequences. The keys stand for the items' content: items with equal keys are equal."""
    return _Aligner(base, new, base_keys, new_keys, rules).run()


def similarity(base: Set[Hashable], new: Set[Hashable]) -> float:
    return 2 * len(base & new) / (len(base) + len(new)) if base or new else 0.0


def moved_pairs(pairs: Iterable[Pair]) -> list[Pair]:
    """Return the fewest pairs without which the others are in order on both sides."""
    ordered = sorted(pairs)
    return sorted(set(ordered).difference(_longest_ordered_run(ordered)))


def differing_ranges(base: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[range, range]:
    """Return the range of each sequence that is left without their common prefix and suffix."""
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
        rules: MatchRules[T],
    ) -> None:
        self._base, self._new = base, new
        self._base_keys, self._new_keys = base_keys, new_keys
        self._rules = rules
        self._features: dict[Hashable, Set[Hashable]] = {}
        self._partner: dict[int, int] = {}
        self._taken: set[int] = set()

    def run(self) -> Alignment:
        left, right = differing_ranges(self._base_keys, self._new_keys)
        if not left or not right:
            return Alignment(removed=list(left), added=list(right))
        if len(left) == len(right) == 1 and self._can_pair(left[0], right[0]):
            return Alignment(pairs=[(left[0], right[0])])

        if identity := self._rules.identity:
            self._anchor(_unique_positions((identity(self._base[i]), i) for i in left),
                         _unique_positions((identity(self._new[j]), j) for j in right))  # fmt: skip
        identified = dict(self._partner)
        self._anchor(
            _unique_positions((self._base_keys[i], i) for i in left),
            _unique_positions((self._new_keys[j], j) for j in right),
        )
        self._anchor_by_features(self._unpaired_base(left), self._unpaired_new(right))
        anchors = dict(self._partner)
        in_order = _longest_ordered_run(sorted(anchors.items()))
        for (i, j), (next_i, next_j) in zip(
            [(left.start - 1, right.start - 1), *in_order], [*in_order, (left.stop, right.stop)], strict=True
        ):
            if next_i - i > 1 and next_j - j > 1:
                self._pair_gap(self._unpaired_base(range(i + 1, next_i)), self._unpaired_new(range(j + 1, next_j)))

        alignment = self._result(left, right, sorted(anchors.items() - set(in_order)))
        alignment.anchors = anchors.items()
        if len(left) != len(right) or not (alignment.moved or alignment.removed):
            return alignment
        if Counter(self._base_keys[i] for i in left) == Counter(self._new_keys[j] for j in right):
            return Alignment(moved=alignment.moved or [(left[0], left[0])])
        if any(i != j for i, j in identified.items()):
            return alignment
        # In a tuple or a table row, an equal value at another position is a coincidence: [5, 7] against [7, 9].
        in_place = [(i, i) for i in left if self._base_keys[i] != self._new_keys[i]]
        edits = 2 * len(alignment.removed) + bool(alignment.moved) + sum(i not in anchors for i, _ in alignment.pairs)
        if sum(anchors.get(i) != i for i, _ in in_place) <= edits and all(self._can_pair(*at) for at in in_place):
            return Alignment(pairs=in_place, anchors=anchors.items())
        return alignment

    def _result(self, left: range, right: range, moved: list[Pair]) -> Alignment:
        # Repeated items cannot be anchors, so one that moved is still unpaired on both sides.
        unpaired: dict[Hashable, list[int]] = {}
        for j in self._unpaired_new(right):
            unpaired.setdefault(self._new_keys[j], []).append(j)
        for i in self._unpaired_base(left):
            if equal := unpaired.get(self._base_keys[i]):
                self._pair(i, equal.pop())
                moved.append((i, self._partner[i]))
        pairs = [(i, j) for i, j in sorted(self._partner.items()) if self._base_keys[i] != self._new_keys[j]]
        return Alignment(pairs, self._unpaired_base(left), self._unpaired_new(right), moved)

    def _anchor(self, base: dict[Hashable, int], new: dict[Hashable, int]) -> None:
        for key, i in base.items():
            if (j := new.get(key)) is not None and i not in self._partner and j not in self._taken:
                self._pair(i, j)

    def _anchor_by_features(self, left: list[int], right: list[int]) -> None:
        if not left or not right:
            return
        base = _unique_positions((feature, i) for i in left for feature in self._base_features(i))
        new = _unique_positions((feature, j) for j in right for feature in self._new_features(j))
        votes = Counter((i, new[feature]) for feature, i in base.items() if feature in new)
        for (i, j), _ in sorted(votes.items(), key=lambda vote: (-vote[1], abs(vote[0][0] - vote[0][1]), vote[0])):
            free = i not in self._partner and j not in self._taken
            if free and self._similarity(i, j) >= MIN_SIMILARITY and self._can_pair(i, j):
                self._pair(i, j)

    def _pair_gap(self, left: list[int], right: list[int]) -> None:
        if len(left) * len(right) <= _MAX_TABLE_CELLS:
            self._pair_gap_optimally(left, right)
        else:
            for i, j in self._pair_gap_greedily(left, right):
                if self._can_pair(i, j):
                    self._pair(i, j)

    def _pair_gap_optimally(self, left: list[int], right: list[int]) -> None:
        """Find the pairing that keeps the order and has the highest total similarity, by dynamic programming."""
        best = [[0.0] * (len(right) + 1) for _ in range(len(left) + 1)]
        for x in reversed(range(len(left))):
            for y in reversed(range(len(right))):
                best[x][y] = max(best[x + 1][y], best[x][y + 1], best[x + 1][y + 1] + self._score(left[x], right[y]))
        x = y = 0
        while x < len(left) and y < len(right):
            score = self._score(left[x], right[y])
            if score > 0 and best[x][y] == best[x + 1][y + 1] + score:
                self._pair(left[x], right[y])
                x, y = x + 1, y + 1
            elif best[x][y] == best[x + 1][y]:
                x += 1
            else:
                y += 1

    def _pair_gap_greedily(self, left: list[int], right: list[int]) -> Iterator[Pair]:
        """Pair the items of a long gap one by one. Skip ahead on one side if that makes both sides equal again."""
        base, new = [self._base_keys[i] for i in left], [self._new_keys[j] for j in right]
        in_common = set(base) & set(new)
        x = y = 0
        while x < len(base) and y < len(new):
            if (
                base[x] != new[y]
                and in_common
                and base[x + 1 : x + 1 + _RESYNC_LENGTH] != new[y + 1 : y + 1 + _RESYNC_LENGTH]
            ):
                for skip in range(1, _LOOK_AHEAD):
                    if (
                        base[x] in in_common
                        and base[x : x + _RESYNC_LENGTH] == new[y + skip : y + skip + _RESYNC_LENGTH]
                    ):
                        y += skip
                        break
                    if (
                        new[y] in in_common
                        and base[x + skip : x + skip + _RESYNC_LENGTH] == new[y : y + _RESYNC_LENGTH]
                    ):
                        x += skip
                        break
            yield left[x], right[y]
            x, y = x + 1, y + 1

    def _score(self, i: int, j: int) -> float:
        if self._base_keys[i] == self._new_keys[j]:
            return 1.5
        minimum = self._rules.min_similarity(self._base[i], self._new[j])
        if minimum == NEVER or (score := self._similarity(i, j)) < minimum:
            return -1.0
        return score + (0.25 if minimum == ALWAYS else 0.01)

    def _can_pair(self, i: int, j: int) -> bool:
        minimum = self._rules.min_similarity(self._base[i], self._new[j])
        return minimum == ALWAYS or self._score(i, j) > 0

    def _similarity(self, i: int, j: int) -> float:
        return similarity(self._base_features(i), self._new_features(j))

    def _base_features(self, i: int) -> Set[Hashable]:
        return self._features_of(self._base_keys[i], self._base[i])

    def _new_features(self, j: int) -> Set[Hashable]:
        return self._features_of(self._new_keys[j], self._new[j])

    def _features_of(self, key: Hashable, item: T) -> Set[Hashable]:
        if (features := self._features.get(key)) is None:
            features = self._features[key] = self._rules.features(item)
        return features

    def _pair(self, i: int, j: int) -> None:
        self._partner[i] = j
        self._taken.add(j)

    def _unpaired_base(self, positions: range) -> list[int]:
        return [i for i in positions if i not in self._partner]

    def _unpaired_new(self, positions: range) -> list[int]:
        return [j for j in positions if j not in self._taken]


def _unique_positions(keyed: Iterable[tuple[Hashable | None, int]]) -> dict[Hashable, int]:
    positions: dict[Hashable, int] = {}
    for key, position in keyed:
        positions[key] = -1 if key in positions else position
    return {key: position for key, position in positions.items() if position >= 0 and key is not None}


def _longest_ordered_run(pairs: list[Pair]) -> list[Pair]:
    """Return the longest run of pairs that is in order on both sides, by patience sorting."""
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
