"""Records out of a store."""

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
from neo.storage.external_ids import id_in_minute, spelled_id
from neo.storage.layout import Segment, is_imported, list_segments
from neo.storage.lines import split_lines
from neo.storage.store import PARALLEL_REQUESTS, Store

# Reading by ranges holds no file or connection open, so a merge can have thousands of segments under way.
_RANGE = MEGABYTE
MOST_SEARCHED = 2_000
"""Segments, for an id that is not a UUIDv7."""
_decode = msgspec.json.Decoder(Record).decode


class DamagedSegment(NeoError):
    def __init__(self, key: str, cause: str) -> None:
        super().__init__(key, cause)
        self.key = key
        self.cause = cause

    def __str__(self) -> str:
        return f"the segment {self.key} is damaged: {self.cause}"


def read_segment(store: Store, segment: Segment) -> Iterator[Record]:
    """Its records, in order of id. The checksum is verified first, so corrupt bytes never pass for a record."""
    head = _read_range(store, segment, 0)

    def content() -> Iterator[bytes]:
        yield head
        for start in range(_RANGE, segment.size, _RANGE):
            yield _read_range(store, segment, start)

    last_id, number = "", 0
    try:
        if not sum(map(len, decompressed(content()))):
            raise BrokenStream("it is empty")
        for number, line in enumerate(split_lines(decompressed(content())), 1):
            if not line or line.isspace():
                continue
            record = _decode(line)
            if fault := _fault(record, segment, last_id):
                raise BrokenStream(f"line {number} {fault}")
            last_id = record.id
            yield record
    except BrokenStream as error:
        raise DamagedSegment(segment.key, str(error)) from error
    except (ValueError, RecursionError) as error:
        raise DamagedSegment(segment.key, f"line {number} is not a record") from error


def find_records(store: Store, mirror_id: str, damaged: list[DamagedSegment] | None = None) -> list[Record]:
    """Every record of this id, once. A damaged segment is raised or, if `damaged` is given, added to that.

    The id may also be one of another kind that the records came in with.
    """
    mirror_id = spelled_id(mirror_id.strip())
    if not is_id(mirror_id):
        return _find_foreign(store, mirror_id, damaged)
    minute = minute_of(mirror_id)
    return _find_in(store, list_segments(store, minute, minute + timedelta(seconds=1)), mirror_id, damaged)


def _find_foreign(store: Store, foreign_id: str, damaged: list[DamagedSegment] | None) -> list[Record]:
    """Such an id does not say its minute, so each is tried: those with imports first, and of them the latest."""
    minutes = [list(of_minute) for _, of_minute in groupby(list_segments(store), key=attrgetter("minute"))]
    minutes.sort(key=lambda segments: any(map(is_imported, segments)))
    searched = 0
    for segments in reversed(minutes):
        if searched >= MOST_SEARCHED:
            raise NeoError(
                f'"{foreign_id}" is not in the first {searched:,} segments searched: give the id that a report shows'
            )
        searched += len(segments)
        if _find_in(store, segments, mirror_id := id_in_minute(foreign_id, segments[0].minute), []):
            return _find_in(store, segments, mirror_id, damaged)
    return []


def _find_in(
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
        return list(without_repeats(record for records in found for record in records))


def without_repeats(records: Iterator[Record]) -> Iterator[Record]:
    """Of records in order of id, the first with each `exchange`. An entry and a recorder may both store one copy."""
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
    data = store.get(segment.key, range(start, start + _RANGE))
    if data is None:
        raise DamagedSegment(segment.key, "it was deleted while being read")
    return data


def _fault(record: Record, segment: Segment, last_id: str) -> str | None:
    if record.format != FORMAT:
        return f"has format {record.format}, which this version of Neo cannot read"
    if not is_id(record.id):
        return "has no mirror id"
    if record.id < last_id:
        return "is out of order"
    if record.side != segment.side or record.pool != segment.pool:
        return "belongs to another side or pool"
    return None
