"""Reads the records of a segment, and finds records by id."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import groupby
from operator import attrgetter

import msgspec

from neo.errors import NeoError
from neo.files import MEGABYTE
from neo.http.compression import BrokenStream, decompressed
from neo.mirror_id import is_id, minute_of
from neo.record import FORMAT, Record
from neo.storage.external_ids import derive_mirror_id, normalize_id
from neo.storage.layout import Segment, is_imported, list_segments
from neo.storage.lines import split_lines
from neo.storage.store import PARALLEL_REQUESTS, Store

# Reading by ranges holds no file or connection open, so a merge can have thousands of segments in progress.
_RANGE_BYTES = MEGABYTE
MAX_SEGMENTS_SEARCHED = 2_000
"""This limits the search for an external id."""
_decode = msgspec.json.Decoder(Record).decode


class DamagedSegment(NeoError):
    def __init__(self, key: str, cause: str) -> None:
        super().__init__(key, cause)
        self.key = key
        self.cause = cause

    def __str__(self) -> str:
        return f"the segment {self.key} is damaged: {self.cause}"


def read_segment(store: Store, segment: Segment) -> Iterator[Record]:
    """Yield the records in order of id. The checksum is verified first, so corrupt bytes never become a record."""
    first_range = _read_range(store, segment, 0)

    def content() -> Iterator[bytes]:
        yield first_range
        for start in range(_RANGE_BYTES, segment.size, _RANGE_BYTES):
            yield _read_range(store, segment, start)

    last_id, number = "", 0
    try:
        if not sum(map(len, decompressed(content()))):
            raise BrokenStream("it is empty")
        for number, line in enumerate(split_lines(decompressed(content())), 1):
            if not line or line.isspace():
                continue
            record = _decode(line)
            if problem := _record_error(record, segment, last_id):
                raise BrokenStream(f"line {number} {problem}")
            last_id = record.id
            yield record
    except BrokenStream as error:
        raise DamagedSegment(segment.key, str(error)) from error
    except (ValueError, RecursionError) as error:
        raise DamagedSegment(segment.key, f"line {number} is not a record") from error


def find_records(store: Store, mirror_id: str, damaged: list[DamagedSegment] | None = None) -> list[Record]:
    """Return each record of this mirror id, or of this external id, once.

    A damaged segment raises DamagedSegment. If `damaged` is given, the error is added to that list instead.
    """
    mirror_id = normalize_id(mirror_id.strip())
    if not is_id(mirror_id):
        return _find_by_external_id(store, mirror_id, damaged)
    minute = minute_of(mirror_id)
    return _find_in_segments(store, list_segments(store, minute, minute + timedelta(seconds=1)), mirror_id, damaged)


def _find_by_external_id(store: Store, external_id: str, damaged: list[DamagedSegment] | None) -> list[Record]:
    """An external id has no time in it, so try every minute: those with imports first, from the newest."""
    minutes = [list(same_minute) for _, same_minute in groupby(list_segments(store), key=attrgetter("minute"))]
    minutes.sort(key=lambda segments: any(map(is_imported, segments)))
    searched = 0
    for segments in reversed(minutes):
        if searched >= MAX_SEGMENTS_SEARCHED:
            raise NeoError(
                f'"{external_id}" is not in the first {searched:,} segments searched: give the id that a report shows'
            )
        searched += len(segments)
        mirror_id = derive_mirror_id(external_id, segments[0].minute)
        if _find_in_segments(store, segments, mirror_id, damaged=[]):
            return _find_in_segments(store, segments, mirror_id, damaged)
    return []


def _find_in_segments(
    store: Store, segments: list[Segment], mirror_id: str, damaged: list[DamagedSegment] | None
) -> list[Record]:
    def search(segment: Segment) -> list[Record]:
        found = []
        try:
            for record in read_segment(store, segment):
                if record.id > mirror_id:
                    break
                if record.id == mirror_id:
                    found.append(record)
        except DamagedSegment as error:
            if damaged is None:
                raise
            damaged.append(error)
        return found

    with ThreadPoolExecutor(PARALLEL_REQUESTS) as threads:
        found = threads.map(search, segments)
        return list(deduplicate(record for records in found for record in records))


def deduplicate(records: Iterator[Record]) -> Iterator[Record]:
    """Keep only the first record with each `exchange`. The records must come in order of id.

    Repeats occur because an entry and a recorder may both store one copy.
    """
    mirror_id, seen = "", set[tuple[str | None, ...]]()
    for record in records:
        if record.id != mirror_id:
            mirror_id, seen = record.id, set()
        if record.exchange is None:
            yield record
        elif (identity := (record.side, record.pool, record.role, record.exchange)) not in seen:
            seen.add(identity)
            yield record


def _read_range(store: Store, segment: Segment, start: int) -> bytes:
    data = store.get(segment.key, range(start, start + _RANGE_BYTES))
    if data is None:
        raise DamagedSegment(segment.key, "it was deleted while being read")
    return data


def _record_error(record: Record, segment: Segment, last_id: str) -> str | None:
    if record.format != FORMAT:
        return f"has format {record.format}, which this version of Neo cannot read"
    if not is_id(record.id):
        return "has no mirror id"
    if record.id < last_id:
        return "is out of order"
    if record.side != segment.side or record.pool != segment.pool:
        return "belongs to another side or pool"
    return None
