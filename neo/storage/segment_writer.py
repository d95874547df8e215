"""Writes masked records to a store, as sorted segments that each hold one side, pool and minute."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import msgspec

from neo.files import MEGABYTE
from neo.mirror_id import minute_of
from neo.record import Record, Side
from neo.storage.layout import minute_key
from neo.storage.lines import compress
from neo.storage.store import Store

SEGMENT_BYTES = 16 * MEGABYTE
"""This size is before compression. A segment ends with the record that takes it past this size."""
_MAX_BUFFERED_BYTES = 3 * SEGMENT_BYTES


class Partition(NamedTuple):
    """All records of one segment have the same side, pool and minute."""

    side: Side
    pool: str
    minute: datetime


class SegmentBuffer:
    """Holds the lines of a segment that is not written yet."""

    def __init__(self) -> None:
        self.lines: list[tuple[str, str, bytes]] = []
        self.size = 0

    def add(self, mirror_id: str, line: bytes, identity: str = "") -> None:
        """`identity` distinguishes the record from others with the same mirror id."""
        self.lines.append((mirror_id, identity, line))
        self.size += len(line)

    def content_hash(self) -> str:
        """Return a hash that is the same for the same records, whichever key masked them."""
        digest = hashlib.sha256()
        for mirror_id, identity, line in sorted(self.lines):
            digest.update(f"{mirror_id} {identity}\n".encode() if identity else line)
        return digest.hexdigest()[:24]

    def compressed(self) -> bytes:
        return compress(b"\n".join([*(line for *_, line in sorted(self.lines)), b""]))


def write_records(store: Store, masked_records: Iterable[Record], writer: str = "") -> int:
    """Return the number of records. Segments are named by a hash of their records, so a repeat adds nothing."""
    buffers: defaultdict[Partition, SegmentBuffer] = defaultdict(SegmentBuffer)
    count = buffered = 0

    def write(partition: Partition) -> int:
        buffer = buffers.pop(partition)
        store.put(minute_key(*partition, f"{writer}{buffer.content_hash()}-0"), buffer.compressed())
        return buffer.size

    for record in masked_records:
        partition = Partition(record.side, record.pool, minute_of(record.id))
        line = msgspec.json.encode(record)
        buffers[partition].add(record.id, line, f"{record.exchange} {record.role}" if record.exchange else "")
        count += 1
        buffered += len(line)
        if buffers[partition].size >= SEGMENT_BYTES:
            buffered -= write(partition)
        if buffered >= _MAX_BUFFERED_BYTES:
            for largest in sorted(buffers, key=lambda partition: -buffers[partition].size):
                buffered -= write(largest)
                if buffered < _MAX_BUFFERED_BYTES // 2:
                    break
    for partition in list(buffers):
        write(partition)
    return count
