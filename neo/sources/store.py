"""Reads production's requests from one pool of a store, for `neo replay` and `neo load --from`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from neo.errors import NeoError
from neo.http.heads import RawHeaders
from neo.record import Record
from neo.sources.headers import is_dropped_when_resent
from neo.sources.saved_request import INCOMPLETE_BODY, SavedRequest, from_request
from neo.sources.skipped import Skipped
from neo.storage import DamagedSegment, Segment, Store, list_segments, open_store, read_segment
from neo.storage.export import stored_records
from neo.storage.segment_reader import deduplicate

DAMAGED_SEGMENT = "a damaged segment"


def read_store(
    address: str, skipped: Skipped, *, pool: str | None, sample: Callable[[list[Segment]], list[Segment]] | None = None
) -> Iterator[SavedRequest]:
    """Yield the requests of `read_records`, without the headers that hold a masked value."""
    for record in read_records(address, skipped, pool=pool, sample=sample):
        if has_whole_body(record):
            yield to_saved_request(record, list(filter(None, map(_encode_unless_dropped, record.request.headers))))
        else:
            skipped.add(record.id, INCOMPLETE_BODY)


def read_records(
    address: str,
    skipped: Skipped,
    *,
    pool: str | None,
    since: datetime | None = None,
    until: datetime | None = None,
    sample: Callable[[list[Segment]], list[Segment]] | None = None,
) -> Iterator[Record]:
    """Yield the BASE records of the period, in order of time.

    Without a `pool`, the downstream calls that recorders stored are left out, unless the store holds nothing else.
    `sample` chooses which of a pool's segments are read, and in which order.
    """
    store = open_store(address)
    store.check()
    readers = [
        _PoolReader(store, name, since, until, sample(segments) if sample else None)
        for name, segments in _find_pools(store, address, pool, since, until).items()
    ]
    entry_readers = [] if pool else [reader for reader in readers if reader.has_entry_requests()]
    reader, *others = entry_readers or readers
    if others:
        raise _pool_error(address, [each.pool for each in readers])
    damaged: list[DamagedSegment] = []
    for record in reader.records(damaged):
        if not (record.left_out or (entry_readers and is_downstream_call(record))):
            yield record
    for segment in damaged:
        skipped.add(segment.key, DAMAGED_SEGMENT)


@dataclass
class _PoolReader:
    store: Store
    pool: str
    since: datetime | None
    until: datetime | None
    sampled_segments: list[Segment] | None

    def has_entry_requests(self) -> bool:
        return not all(map(is_downstream_call, self.records([])))

    def records(self, damaged: list[DamagedSegment]) -> Iterator[Record]:
        if self.sampled_segments is None:
            yield from stored_records(
                self.store, damaged, sides=["BASE"], pool=self.pool, since=self.since, until=self.until
            )
            return
        for segment in self.sampled_segments:
            try:
                yield from deduplicate(read_segment(self.store, segment))
            except DamagedSegment as error:
                damaged.append(error)


def _find_pools(
    store: Store, address: str, pool: str | None, since: datetime | None, until: datetime | None
) -> dict[str, list[Segment]]:
    """Return the BASE segments of the named pool, or of every pool if none is named."""
    pools: dict[str, list[Segment]] = {}
    for segment in list_segments(store, since, until):
        if segment.side == "BASE":
            pools.setdefault(segment.pool, []).append(segment)
    if not pools:
        remedy = " in this period: give a longer --last" if since else ": mirror or import some first"
        raise NeoError(f"{address} holds no production traffic{remedy}")
    if pool and pool not in pools:
        raise _pool_error(address, list(pools))
    return {pool: pools[pool]} if pool else pools


def _pool_error(address: str, pools: list[str]) -> NeoError:
    return NeoError(f"choose one of the pools of {address} with --pool: {', '.join(sorted(pools))}")


def is_downstream_call(record: Record) -> bool:
    return bool(record.parent) or record.role == "recorder"


def has_whole_body(record: Record) -> bool:
    return not (record.request.withheld or record.request.cut)


def to_saved_request(record: Record, headers: RawHeaders) -> SavedRequest:
    status = record.recorded_status or (record.response.status if record.response else None)
    saved = from_request(record.id, record.request, headers, record.started_at.timestamp(), status)
    return saved._replace(visit=record.visit or record.id)


@lru_cache(maxsize=256)  # Most headers are the same in request after request.
def _encode_unless_dropped(header: tuple[str, str]) -> tuple[bytes, bytes] | None:
    name, value = header
    return None if is_dropped_when_resent(name, value) else (name.encode(), value.encode())
