"""One posted batch: all of it is read and masked before any of it is stored."""

import threading
from collections.abc import Iterator

from neo.files import MEGABYTE
from neo.http.compression import decompressed
from neo.importing.intake import BadLine, ForeignIds, masked_records, read_lines
from neo.masking import Masker
from neo.mirror_id import minute_of
from neo.record import Record, Side
from neo.storage import Store, write_records

LARGEST_BATCH = 64 * MEGABYTE
_MOST_LINES = 100_000
_MOST_SEGMENTS = 2000
_FOREIGN_IDS_REMEMBERED = 200_000


class TooMuch(Exception):
    def __init__(self) -> None:
        super().__init__(
            f"a batch holds at most {LARGEST_BATCH // MEGABYTE} MB, once decompressed, and {_MOST_LINES:,} lines, "
            f"of at most {_MOST_SEGMENTS:,} different pools and minutes"
        )


class Batches:
    def __init__(self, store: Store, masker: Masker) -> None:
        self._store = store
        self._masker = masker
        self._ids = ForeignIds(_FOREIGN_IDS_REMEMBERED)
        self._one_at_a_time = threading.Lock()

    def store(self, side: Side, body: bytes) -> int:
        """The number of records, once they are durable. Raises TooMuch, BrokenStream, BadLine or StoreError."""
        # Python masks on one core anyway, and this way only one batch at a time is in memory twice.
        with self._one_at_a_time:
            masked = list(masked_records(self._records(side, _within_limits(body)), self._masker))
        return write_records(self._store, masked)

    def _records(self, side: Side, content: list[bytes]) -> Iterator[Record]:
        segments = set()
        for number, record in read_lines(content, side):
            if record.side != side:
                raise BadLine(number, f"a {record.side} record belongs at /{record.side}, not /{side}")
            record = self._ids.with_mirror_id(record)
            segments.add((record.pool, minute_of(record.id)))
            if len(segments) > _MOST_SEGMENTS:
                raise TooMuch
            yield record


def _within_limits(body: bytes) -> list[bytes]:
    content = []
    size = lines = 0
    for chunk in decompressed([body]):
        size += len(chunk)
        lines += max(chunk.count(b"\n"), chunk.count(b"\r"))
        if size > LARGEST_BATCH or lines > _MOST_LINES:
            raise TooMuch
        content.append(chunk)
    return content
