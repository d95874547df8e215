"""Merges the sorted segments of a unit in one pass, and yields the records of one id at a time."""

import heapq
import itertools
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from neo.batch.bounded import stable_hash
from neo.batch.plan import WorkUnit
from neo.record import Record
from neo.storage import DamagedSegment, Segment, Store, read_segment
from neo.storage.segment_reader import deduplicate

MAX_RECORDS_PER_ID = 3_000
MAX_OPEN_SEGMENTS = 20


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
        read = self._read_lazily if len(segments) > MAX_OPEN_SEGMENTS else self._read
        merged = heapq.merge(*map(read, segments), key=itemgetter(0))
        entries = ((mirror_id, record, was_read) for mirror_id, record, was_read in merged if record is not None)
        for mirror_id, found in itertools.groupby(entries, key=itemgetter(0)):
            if unit.shards == 1 or stable_hash(mirror_id) % unit.shards == unit.shard:
                kept = list(itertools.islice(found, MAX_RECORDS_PER_ID + 1))
                records = list(deduplicate(record for _, record, _ in kept))
                old = sum(1 for _ in deduplicate(record for _, record, was_read in kept if was_read))
                yield IdRecords(mirror_id, records, old, len(kept) > MAX_RECORDS_PER_ID)

    def _read_lazily(self, segment: Segment) -> Iterator[tuple[str, Record | None, bool]]:
        """Yields a placeholder with the first id, and reads the segment only when the merge reaches that id.

        A segment spans a few seconds, so this keeps most segments out of memory.
        """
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
