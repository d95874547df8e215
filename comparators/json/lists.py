"""Decides which item of one JSON list corresponds to which item of the other."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from neo.comparators.core.alignment import ALWAYS, Alignment, MatchRules, align
from neo.comparators.core.limits import DeepDiffBudget
from neo.comparators.json.closest_items import pair_with_deepdiff, realign
from neo.comparators.json.parse import encode_canonical

_KEY_NAMES = ("id", "_id", "uuid", "guid", "pk", "key", "sku", "slug", "code", "name")
_KEY_ENDING = re.compile(r"(?:[_-](?:id|ID|key|code)|[a-z](?:Id|ID|Key|Code))$")
_MIN_SIMILARITY_WITH_OTHER_KEY = 0.7
_MAX_SMALL_LIST_BYTES = 4_000
_MAX_SMALL_LIST_ITEMS = 12
_MAX_FEATURES = 64


def align_lists(
    base: list[Any], new: list[Any], base_keys: list[bytes], new_keys: list[bytes], key: Sequence[str], unordered: bool,
    budget: DeepDiffBudget,
) -> Alignment:  # fmt: skip
    """Align two lists by the given key, or else by an inferred key, or else by order and similarity."""
    declared = bool(key)
    key = key or _infer_key(base, new)
    if not key:
        return (_align_unordered if unordered else _align_without_key)(base, new, base_keys, new_keys, budget)

    def identity(item: Any) -> Hashable | None:
        # Keys are compared as text, so that an item whose id became a string is still the same item.
        return tuple(str(item.get(name)) for name in key) if isinstance(item, dict) else None

    def min_similarity(one: Any, other: Any) -> float:
        if identity(one) == identity(other):
            return ALWAYS
        return 1.0 if declared else _MIN_SIMILARITY_WITH_OTHER_KEY

    return align(base, new, base_keys, new_keys, MatchRules(_features, min_similarity, identity))


def is_key_name(name: str) -> bool:
    return name in _KEY_NAMES or _KEY_ENDING.search(name) is not None


def _infer_key(base: list[Any], new: list[Any]) -> tuple[str, ...]:
    """Find a member that is named like a key, is unique on each side, and has some value on both sides."""
    if not base or not new or not all(type(item) is dict for items in (base, new) for item in items):
        return ()
    candidates = [name for name in _KEY_NAMES if name in base[0]] + sorted(filter(_KEY_ENDING.search, base[0]))
    for name in candidates[:6]:
        base_values, new_values = _key_values(base, name), _key_values(new, name)
        if len(base_values) == len(base) and len(new_values) == len(new) and not base_values.isdisjoint(new_values):
            return (name,)
    return ()


def _key_values(items: list[dict[str, Any]], name: str) -> set[str]:
    return {str(value) for item in items if isinstance(value := item.get(name), str | int)}


def _features(item: Any) -> set[Hashable]:
    """Return the first leaves of an item, each with its key or index."""
    features: set[Hashable] = set()
    pending: list[tuple[Hashable, Any]] = [("", item)]
    for name, value in pending:
        if len(pending) < _MAX_FEATURES and type(value) is dict:
            pending.extend(value.items())
        elif len(pending) < _MAX_FEATURES and type(value) is list:
            pending.extend(enumerate(value[:_MAX_FEATURES]))
        else:
            features.add((name, encode_canonical(value) if isinstance(value, dict | list) else value))
    return features


def _align_without_key(
    base: list[Any], new: list[Any], base_keys: list[bytes], new_keys: list[bytes], budget: DeepDiffBudget
) -> Alignment:
    alignment = align(base, new, base_keys, new_keys, MatchRules(_features, lambda _, __: ALWAYS))
    return realign(base, new, base_keys, new_keys, alignment, budget)


def _align_unordered(
    base: list[Any], new: list[Any], base_keys: list[bytes], new_keys: list[bytes], budget: DeepDiffBudget
) -> Alignment:
    left, right = _positions_without_equal(base_keys, new_keys), _positions_without_equal(new_keys, base_keys)
    base_rest, new_rest = [base[i] for i in left], [new[j] for j in right]
    base_rest_keys, new_rest_keys = [base_keys[i] for i in left], [new_keys[j] for j in right]
    small = len(left) + len(right) <= _MAX_SMALL_LIST_ITEMS
    if small and len(left) * len(right) > 1 and sum(map(len, base_rest_keys + new_rest_keys)) <= _MAX_SMALL_LIST_BYTES:
        pairs = pair_with_deepdiff(base_rest, new_rest)
    else:
        pairs = _align_without_key(base_rest, new_rest, base_rest_keys, new_rest_keys, budget).pairs
    paired_base, paired_new = {x for x, _ in pairs}, {y for _, y in pairs}
    return Alignment(
        pairs=[(left[x], right[y]) for x, y in pairs],
        removed=[i for x, i in enumerate(left) if x not in paired_base],
        added=[j for y, j in enumerate(right) if y not in paired_new],
    )


def _positions_without_equal(keys: list[bytes], others: list[bytes]) -> list[int]:
    available = Counter(others)
    positions = []
    for at, key in enumerate(keys):
        available[key] -= 1
        if available[key] < 0:
            positions.append(at)
    return positions
