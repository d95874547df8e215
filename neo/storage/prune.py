"""Deletes old segments and counts. Keys that do not fit Neo's layout are never touched."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import msgspec

from neo.record import SIDES
from neo.storage.layout import LOSSES, REQUEST_COUNTS_SUFFIX, list_by_minute
from neo.storage.store import Store


class PruneTotals(msgspec.Struct):
    """These totals cover one side (or the loss counts) of one pool."""

    files: int
    size: int
    first: datetime
    last: datetime


def prune(store: Store, before: datetime, *, dry_run: bool = False) -> dict[str, PruneTotals]:
    """Delete the minutes that ended no later than `before`. Return the totals of what they held, by folder."""
    pruned: dict[str, PruneTotals] = {}

    def old_keys() -> Iterator[str]:
        for top_folder, suffix in (*((side, "") for side in SIDES), (LOSSES, ""), (LOSSES, REQUEST_COUNTS_SUFFIX)):
            for stored, pool, minute in list_by_minute(store, top_folder, None, before, suffix):
                if minute + timedelta(minutes=1) <= before:
                    total = pruned.setdefault(f"{top_folder}/{pool}", PruneTotals(0, 0, minute, minute))
                    total.files += 1
                    total.size += stored.size
                    total.first, total.last = min(total.first, minute), max(total.last, minute)
                    yield stored.key

    keys = old_keys()
    if dry_run:
        for _ in keys:
            pass
    else:
        store.delete(keys)
    return pruned
