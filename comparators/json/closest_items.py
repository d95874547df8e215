"""Uses DeepDiff to pair the items of a JSON list that has no key and was both reordered and edited.

Neo's own alignment takes linear time, but recognises a moved item only by a value that no other item has. DeepDiff
measures every item against every other, so it also finds items that are known by a combination of values. It only
pairs them: the JSON walk compares them, because the walk is exact about numbers and types.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from neo.comparators.core.alignment import MIN_SIMILARITY, Alignment, Pair, moved_pairs, similarity
from neo.comparators.core.limits import DeepDiffBudget
from neo.comparators.json.parse import encode_canonical

_MAX_ITEMS = 30
_MAX_LEAVES = 64
_MAX_LEAF_CHARS = 200

Leaves = dict[str, str]
"""An item as one flat object: the path and the text of each of its first leaves."""


def realign(
    base: list[Any], new: list[Any], base_keys: list[bytes], new_keys: list[bytes], alignment: Alignment,
    budget: DeepDiffBudget,
) -> Alignment:  # fmt: skip
    """Return an alignment with DeepDiff's pairs if those explain the change more simply, else the given one."""
    edited = len(alignment.pairs) + max(len(alignment.removed), len(alignment.added))
    if edited > _MAX_ITEMS or not (alignment.moved or (edited > 1 and _unanchored(alignment))):
        return alignment
    base_edited = sorted([*alignment.removed, *(i for i, _ in alignment.pairs)])
    new_edited = sorted([*alignment.added, *(j for _, j in alignment.pairs)])
    left, right = _leaves_by_position(base, base_edited), _leaves_by_position(new, new_edited)
    if not left or not right or not (alignment.moved or _may_have_missed_a_move(alignment, left, right)):
        return alignment
    if not budget.try_spend(list(map(len, left.values())), list(map(len, right.values()))):
        return alignment

    partners: dict[int, int] = {}
    _add_pairs(partners, ((i, j) for i in left for j in right if base_keys[i] == new_keys[j]))
    _add_pairs(partners, _closest_pairs(left, right, partners))
    _add_pairs(partners, alignment.pairs)
    unchanged = zip(_other_positions(base, base_edited), _other_positions(new, new_edited), strict=True)
    proposal = Alignment(
        pairs=[(i, j) for i, j in sorted(partners.items()) if base_keys[i] != new_keys[j]],
        removed=[i for i in base_edited if i not in partners],
        added=[j for j in new_edited if j not in partners.values()],
        moved=alignment.moved or moved_pairs([*partners.items(), *unchanged]),
    )
    # Values that were edited in place often equal those of another item by chance, so a move needs a clear gain.
    gain = _count_findings(alignment, left, right) - _count_findings(proposal, left, right)
    shares_more = _shared_leaves(partners.items(), left, right) > _shared_leaves(alignment.pairs, left, right)
    return proposal if shares_more and gain >= (0 if alignment.moved else 1) else alignment


def pair_with_deepdiff(base: Sequence[Any], new: Sequence[Any]) -> list[Pair]:
    """Return the positions of the items that DeepDiff takes for one item that changed."""
    from deepdiff import DeepDiff  # The import takes 11 MB, and most runs never need it.

    changes = DeepDiff(
        base, new, ignore_order=True, view="tree", threshold_to_diff_deeper=0, ignore_private_variables=False,
        cutoff_intersection_for_pairs=1, cutoff_distance_for_pairs=0.6, encodings=["utf-8"],
        ignore_encoding_errors=True,
    )  # fmt: skip
    base_at = {id(item): at for at, item in enumerate(base)}
    new_at = {id(item): at for at, item in enumerate(new)}
    items = (change.all_up.down for kind in changes.values() for change in kind)
    candidates = {(base_at.get(id(item.t1), -1), new_at.get(id(item.t2), -1)) for item in items if item}
    partners: dict[int, int] = {}
    _add_pairs(partners, sorted(pair for pair in candidates if -1 not in pair))
    return sorted(partners.items())


def _closest_pairs(left: dict[int, Leaves], right: dict[int, Leaves], partners: dict[int, int]) -> list[Pair]:
    """Return DeepDiff's pairs among the items that have no partner yet."""
    base_positions = [i for i in left if i not in partners]
    new_positions = [j for j in right if j not in partners.values()]
    found = pair_with_deepdiff([left[i] for i in base_positions], [right[j] for j in new_positions])
    pairs = [(base_positions[x], new_positions[y]) for x, y in found]
    # DeepDiff counts equal keys as closeness, so it also pairs objects that share no value.
    return [(i, j) for i, j in pairs if _similarity(left[i], right[j]) >= MIN_SIMILARITY]


def _add_pairs(partners: dict[int, int], candidates: Iterable[Pair]) -> None:
    """Add each candidate whose two items are still without a partner."""
    for i, j in candidates:
        if i not in partners and j not in partners.values():
            partners[i] = j


def _unanchored(alignment: Alignment) -> list[int]:
    """Return the base items that the aligner paired by a guess, or not at all."""
    return [*alignment.removed, *(i for i, j in alignment.pairs if (i, j) not in alignment.anchors)]


def _may_have_missed_a_move(alignment: Alignment, left: dict[int, Leaves], right: dict[int, Leaves]) -> bool:
    """Return whether two items are more similar to each other than either is to its partner."""
    if _count_findings(alignment, left, right) <= 2:
        return False  # A move and an edit are two findings as well, so they would be no simpler.
    if not all(i in left and j in right for i, j in alignment.pairs):
        return False  # A list that mixes plain values with objects is a tuple, in which positions have a meaning.
    base_scores = {i: _similarity(left[i], right[j]) for i, j in alignment.pairs}
    new_scores = {j: base_scores[i] for i, j in alignment.pairs}
    return any(
        (score := _similarity(left[i], other)) >= MIN_SIMILARITY
        and score > max(base_scores.get(i, 0), new_scores.get(j, 0))
        for i in left.keys() & _unanchored(alignment)
        for j, other in right.items()
    )


def _count_findings(alignment: Alignment, left: dict[int, Leaves], right: dict[int, Leaves]) -> int:
    """Estimate the findings of an alignment. A value that changed in several items is one finding."""
    pairs = [(left[i], right[j]) for i, j in alignment.pairs if i in left and j in right]
    changed_paths = {path for one, other in pairs for path, _ in one.items() ^ other.items()}
    return len(changed_paths) + bool(alignment.moved) + bool(alignment.removed) + bool(alignment.added)


def _leaves_by_position(items: list[Any], positions: list[int]) -> dict[int, Leaves]:
    """Leave out numbers and strings: nothing shows that one of them moved and changed."""
    return {at: _leaves(items[at]) for at in positions if isinstance(items[at], dict | list)}


def _leaves(item: Any) -> Leaves:
    """Flatten an item. DeepDiff's work on flat text is known in advance, and it cannot mistake `true` for `1`."""
    leaves: Leaves = {}
    pending = [("", item)]
    for path, value in pending:
        if isinstance(value, dict | list) and 0 < len(value) <= _MAX_LEAVES - len(pending):
            members = sorted(value.items()) if isinstance(value, dict) else enumerate(value)
            pending += [(f"{path}/{key!a:.{_MAX_LEAF_CHARS}}", member) for key, member in members]
        else:
            leaves[path] = encode_canonical(value)[:_MAX_LEAF_CHARS].decode("latin-1")
    return leaves


def _similarity(one: Leaves, other: Leaves) -> float:
    return similarity(one.items(), other.items())


def _shared_leaves(pairs: Iterable[Pair], left: dict[int, Leaves], right: dict[int, Leaves]) -> int:
    return sum(len(left[i].items() & right[j].items()) for i, j in pairs if i in left and j in right)


def _other_positions(items: list[Any], positions: list[int]) -> list[int]:
    return sorted(set(range(len(items))).difference(positions))
