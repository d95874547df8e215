"""Merges the sorted segments of a unit, and yields the records of one id at a time."""

import itertools
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from neo.batch.bounded import stable_hash
from neo.batch.plan import WorkUnit
from neo.record import Record
from neo.storage import DamagedSegment, Segment, Store
from neo.storage.segment_merge import merge_segments
from neo.storage.segment_reader import deduplicate

MAX_RECORDS_PER_ID = 3_000


class IdRecords(NamedTuple):
    id: str
    records: list[Record]
    already_read: int
    """This many records at the start of the list come from segments that the previous delta has read."""
    is_too_large: bool


class SegmentMerge:
    def __init__(self, store: Store, unit: WorkUnit) -> None:
        self._store = store
        self._unit = unit
        self.damaged: dict[str, tuple[str, str]] = {}
        """Maps the key of each damaged segment to its pool and the cause."""

    def __iter__(self) -> Iterator[IdRecords]:
        unit = self._unit
        # The merge is stable, so within an id the records that were read before come first.
        segments = sorted(unit.segments, key=lambda segment: segment.key not in unit.already_read)
        merged = merge_segments(self._store, segments, self._note_damage)
        entries = ((record.id, record, segments[number].key in unit.already_read) for number, record in merged)
        for mirror_id, found in itertools.groupby(entries, key=itemgetter(0)):
            if unit.shards == 1 or stable_hash(mirror_id) % unit.shards == unit.shard:
                kept = list(itertools.islice(found, MAX_RECORDS_PER_ID + 1))
                records = list(deduplicate(record for _, record, _ in kept))
                old = sum(1 for _ in deduplicate(record for _, record, was_read in kept if was_read))
                yield IdRecords(mirror_id, records, old, len(kept) > MAX_RECORDS_PER_ID)

    def _note_damage(self, segment: Segment, error: DamagedSegment) -> None:
        self.damaged[segment.key] = segment.pool, error.cause
