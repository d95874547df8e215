"""Finds the JSON lists whose items come and go on the control too, such as random suggestions.

Two draws differ in one of several ways, by how many items they share. So one side may show a new order or a changed
member where the other shows added and removed items, and neither side stands alone.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from neo.batch.summary.tables import Summary
from neo.comparators import is_key_name
from neo.difference import Difference
from neo.place import Step

_ANY_ITEM = Step("item")


class Redrawn(NamedTuple):
    draws: set[str]
    """The fingerprints that another draw explains: a new order, and added items that go with removed ones."""
    members: set[str]
    """The fingerprints of all differences in the items."""


def find_redrawn(summary: Summary, noisy: Collection[str]) -> Redrawn:
    """`noisy` holds the fingerprints that the control shows."""
    differences = {key.fingerprint: (key.pool, stats.difference) for key, stats in summary.differences.items()}
    lists = {(pool, _list_of(one)) for fingerprint, (pool, one) in differences.items() if fingerprint in noisy}
    kinds = defaultdict(set)
    for pool, one in differences.values():
        kinds[pool, one.place.steps].add(one.kind)
    found = Redrawn(set(), set())
    for fingerprint, (pool, one) in differences.items():
        steps = one.place.steps
        is_swap = one.kind in ("added", "removed") and kinds[pool, steps] >= {"added", "removed"}
        drawn = steps if one.kind == "reordered" else _list_of(one) if is_swap else None
        if drawn and (pool, drawn) in lists:
            found.draws.add(fingerprint)
        if any((pool, steps[:length]) in lists for length in range(1, len(steps))):
            found.members.add(fingerprint)
    return found


def _list_of(difference: Difference) -> tuple[Step, ...] | None:
    """Returns the steps to the list in which an item came, went or got another key, if the difference is that."""
    match difference.kind, difference.place.steps:
        case "added" | "removed", (*steps, item) if item == _ANY_ITEM:
            return tuple(steps)
        case "changed", (*steps, item, member) if item == _ANY_ITEM and is_key_name(member.name):
            return tuple(steps)
    return None
