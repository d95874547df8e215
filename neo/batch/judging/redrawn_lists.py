"""Finds the JSON lists whose items come and go on the control too, such as random suggestions.

Two draws differ in one of several ways, by how many items they share. So one side may show a new order or a changed
member where the other shows added and removed items, and neither side stands alone.
"""

from collections.abc import Collection
from typing import NamedTuple

from neo.batch.summary.tables import Summary
from neo.place import Step

_ANY_ITEM = (Step("item"),)


class Redrawn(NamedTuple):
    orders: set[str]
    """The fingerprints of a new order of such a list."""
    members: set[str]
    """The fingerprints of the differences in its items."""


def find_redrawn(summary: Summary, noisy: Collection[str]) -> Redrawn:
    """`noisy` holds the fingerprints that the control shows."""
    differences = {key.fingerprint: (key.pool, stats.difference) for key, stats in summary.differences.items()}
    lists = {
        (pool, one.place.steps[:-1])
        for fingerprint, (pool, one) in differences.items()
        if one.kind in ("added", "removed") and fingerprint in noisy and one.place.steps[-1:] == _ANY_ITEM
    }
    found = Redrawn(set(), set())
    for fingerprint, (pool, one) in differences.items():
        steps = one.place.steps
        if one.kind == "reordered" and (pool, steps) in lists:
            found.orders.add(fingerprint)
        if any((pool, steps[:length]) in lists for length in range(len(steps))):
            found.members.add(fingerprint)
    return found
