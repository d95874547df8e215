"""Masked records into a store, as sorted segments of one side, pool and minute."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import msgspec

from neo.files import MEGABYTE
from neo.mirror_id import minute_of
from neo.record import Record, Side
from neo.storage.layout import timed_key
from neo.storage.lines import compress
from neo.storage.store import Store

SEGMENT_BYTES = 16 * MEGABYTE
"""Before compression. A segment ends with the record that takes it past this."""
_BUFFER_BYTES = 3 * SEGMENT_BYTES


class Place(NamedTuple):
    side: Side
    pool: str
    minute: datetime


class Draft:
    """The lines of a segment that is not written yet."""

    def __init__(self) -> None:
        self.lines: list[tuple[str, str, bytes]] = []
        self.size = 0

    def add(self, mirror_id: str, line: bytes, identity: str = "") -> None:
        """`identity` tells the record from others of its id."""
        self.lines.append((mirror_id, identity, line))
        self.size += len(line)

    def fingerprint(self) -> str:
        """The same for the same records, whichever key masked them."""
        digest = hashlib.sha256()
        for mirror_id, identity, line in sorted(self.lines):
            digest.update(f"{mirror_id} {identity}\n".encode() if identity else line)
        return digest.hexdigest()[:24]

    def content(self) -> bytes:
        return compress(b"\n".join([*(line for *_, line in sorted(self.lines)), b""]))


def write_records(store: Store, masked_records: Iterable[Record], writer: str = "") -> int:
    """Returns their number. Segments are named after their records, so writing the same again adds nothing."""
    drafts: defaultdict[Place, Draft] = defaultdict(Draft)
    count = buffered = 0

    def write(place: Place) -> int:
        draft = drafts.pop(place)
        store.put(timed_key(*place, f"{writer}{draft.fingerprint()}-0"), draft.content())
        return draft.size

    for record in masked_records:
        place = Place(record.side, record.pool, minute_of(record.id))
        line = msgspec.json.encode(record)
        drafts[place].add(record.id, line, f"{record.exchange} {record.role}" if record.exchange else "")
        count += 1
        buffered += len(line)
        if drafts[place].size >= SEGMENT_BYTES:
            buffered -= write(place)
        if buffered >= _BUFFER_BYTES:
            for largest in sorted(drafts, key=lambda place: -drafts[place].size):
                buffered -= write(largest)
                if buffered < _BUFFER_BYTES // 2:
                    break
    for place in list(drafts):
        write(place)
    return count
