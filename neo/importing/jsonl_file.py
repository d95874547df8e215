"""Reads a JSON Lines file for `neo import`."""

import contextlib
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from msgspec.structs import replace

from neo.errors import NeoError
from neo.importing.ingest import BadLine, ExternalIdMap, parse_lines
from neo.mirror_id import is_id
from neo.record import Record, Side
from neo.sources.file_kinds import KINDS_WITH_REPLIES
from neo.sources.input_file import read_decompressed
from neo.storage.layout import is_imported, list_segments
from neo.storage.segment_reader import DamagedSegment, read_segment
from neo.storage.store import Store

Progress = Callable[[int, int], None]

_KNOWN_KINDS = (
    f"The kinds that hold replies are: records as JSON Lines, {', '.join(kind.name for kind in KINDS_WITH_REPLIES)}. "
    "An access log has none: give it to `neo replay`."
)


def records_from_lines(
    path: Path, store: Store, pool: str, progress: Progress | None, *, side: Side | None, default_side: Side | None
) -> Iterator[Record]:
    """Yield unmasked records. The path `-` means standard input. `side` relabels a file that holds only one side."""
    ids = _StoreBackedIdMap(store)
    first_side = None
    try:
        for number, record in parse_lines(read_decompressed(path, progress), side or default_side, pool):
            first_side = first_side or record.side
            if side and record.side != first_side:
                raise BadLine(number, f"the file has both {first_side} and {record.side}, so leave out --side")
            yield ids.with_mirror_id(replace(record, side=side) if side else record)
    except BadLine as error:
        message = f"{'standard input' if str(path) == '-' else path} {error}. Nothing was imported."
        raise NeoError(message if first_side else f"{message} {_KNOWN_KINDS}") from None


class _StoreBackedIdMap(ExternalIdMap):
    """Also loads the ids of earlier imports within a day either way, so that a second file pairs with the first."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store if not store.address.startswith(("http://", "https://")) else None
        self._loaded_days: set[date] = set()

    def with_mirror_id(self, record: Record) -> Record:
        if self._store and not is_id(record.id):
            for day in {record.started_at.date() + timedelta(days) for days in (-1, 0, 1)} - self._loaded_days:
                self._loaded_days.add(day)
                self._load_day(self._store, datetime.combine(day, time(), UTC))
        return super().with_mirror_id(record)

    def _load_day(self, store: Store, midnight: datetime) -> None:
        for segment in list_segments(store, midnight, midnight + timedelta(1)):
            if is_imported(segment):
                with contextlib.suppress(DamagedSegment):  # `neo compare` reports it.
                    for record in read_segment(store, segment):
                        self.remember(record.id)
