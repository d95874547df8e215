"""One pass over a unit's sorted segments, an id at a time."""

import heapq
import itertools
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from neo.batch.bounded import stable_hash
from neo.batch.plan import Unit
from neo.record import Record
from neo.storage import DamagedSegment, Segment, Store, read_segment
from neo.storage.reading import without_repeats

MOST_RECORDS = 3_000
"""Of one id."""
MOST_OPENED_AT_ONCE = 20


class Group(NamedTuple):
    id: str
    records: list[Record]
    already_read: int
    """So many of the records, the first ones, come from segments that the previous delta has seen."""
    overflows: bool


class Merge:
    def __init__(self, store: Store, unit: Unit) -> None:
        self._store = store
        self._unit = unit
        self.damaged: dict[str, tuple[str, str]] = {}
        """By key: the pool and the cause."""

    def __iter__(self) -> Iterator[Group]:
        unit = self._unit
        # The merge is stable, so within an id the records that were read before come first.
        segments = sorted(unit.segments, key=lambda segment: segment.key not in unit.already_read)
        read = self._read_when_reached if len(segments) > MOST_OPENED_AT_ONCE else self._read
        merged = heapq.merge(*map(read, segments), key=itemgetter(0))
        entries = ((mirror_id, record, was_read) for mirror_id, record, was_read in merged if record is not None)
        for mirror_id, found in itertools.groupby(entries, key=itemgetter(0)):
            if unit.shares == 1 or stable_hash(mirror_id) % unit.shares == unit.share:
                kept = list(itertools.islice(found, MOST_RECORDS + 1))
                records = list(without_repeats(record for _, record, _ in kept))
                old = sum(1 for _ in without_repeats(record for _, record, was_read in kept if was_read))
                yield Group(mirror_id, records, old, len(kept) > MOST_RECORDS)

    def _read_when_reached(self, segment: Segment) -> Iterator[tuple[str, Record | None, bool]]:
        """A segment spans a few seconds. Holding its place by its first id keeps most of them out of memory."""
        first_id = next((mirror_id for mirror_id, _, _ in self._read(segment)), None)
        if first_id is not None:
            yield first_id, None, False
            yield from self._read(segment)

    def _read(self, segment: Segment) -> Iterator[tuple[str, Record | None, bool]]:
        was_read = segment.key in self._unit.already_read
        try:
            for record in read_segment(self._store, segment):
                yield record.id, record, was_read
        except DamagedSegment as error:
            self.damaged[segment.key] = segment.pool, error.cause
