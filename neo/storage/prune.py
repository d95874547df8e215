"""Deleting old segments and loss counts. Only keys that Neo's layout explains are ever touched."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import msgspec

from neo.record import SIDES
from neo.storage.layout import LOSSES, list_timed
from neo.storage.store import Store


class Pruned(msgspec.Struct):
    """Of one side (or the loss counts) of one pool."""

    files: int
    size: int
    first: datetime
    last: datetime


def prune(store: Store, before: datetime, *, dry_run: bool = False) -> dict[str, Pruned]:
    """Deletes the minutes that had ended by then, and says what they held, by folder."""
    pruned: dict[str, Pruned] = {}

    def old_keys() -> Iterator[str]:
        for top in (*SIDES, LOSSES):
            for stored, pool, minute in list_timed(store, top, None, before):
                if minute + timedelta(minutes=1) <= before:
                    total = pruned.setdefault(f"{top}/{pool}", Pruned(0, 0, minute, minute))
                    total.files += 1
                    total.size += stored.size
                    total.last = minute
                    yield stored.key

    keys = old_keys()
    if dry_run:
        for _ in keys:
            pass
    else:
        store.delete(keys)
    return pruned
