"""The functions of `import neo`. Their signatures are a promise, so they expose no option of the inner functions."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from neo import comparators, rules
from neo.comparators import Comparator as Comparator
from neo.comparators import PairBlindSpot
from neo.delta import Delta as Delta
from neo.delta import read_delta as read_delta
from neo.difference import Difference as Difference
from neo.errors import NeoError as NeoError
from neo.record import Record as Record
from neo.record import Request as Request
from neo.record import Response as Response
from neo.record import Side
from neo.rules import Rules
from neo.storage import DamagedSegment, open_store
from neo.storage.export import stored_records


class Comparison(NamedTuple):
    """Programs unpack it, so it never gains a field."""

    differences: list[Difference]
    uncompared: str | None
    blind_spots: list[PairBlindSpot]


def load_rules(path: str | Path) -> Rules:
    """Read a `neo.toml`, to pass to `compare`."""
    return rules.load_rules(Path(path))


def compare(base: Record, new: Record, rules: Rules | None = None) -> Comparison:
    """The differences between two exchanges, under the `[compare]` rules. It masks nothing and accepts nothing."""
    found = comparators.compare(base, new, (rules or Rules()).compare)
    return Comparison(found.differences, found.uncompared, found.blind_spots)


def read_store(
    store: str | Path,
    *,
    side: Side | None = None,
    pool: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Iterator[Record]:
    """Yield each record once, in order of id. After the last, a damaged segment raises NeoError."""
    opened = open_store(str(store))
    opened.check()
    damaged: list[DamagedSegment] = []
    yield from stored_records(opened, damaged, sides=[side] if side else [], pool=pool, since=since, until=until)
    if damaged:
        raise NeoError("; ".join(map(str, damaged)))
