"""Reads the team's test traffic and masks it like production's, so that both get the same routes."""

import logging
from collections.abc import Iterator
from pathlib import Path

from neo.errors import NeoError
from neo.masking import Masker
from neo.mirror_id import new_id
from neo.record import FORMAT, Record, Response
from neo.sources.exchange import to_exchange
from neo.sources.file_kinds import FileKind
from neo.sources.skipped import Skipped
from neo.storage import DamagedSegment, Store
from neo.storage.export import stored_records
from neo.text.printable import printable

log = logging.getLogger(__name__)

FILE_POOL = ""


def file_traffic(path: Path, kind: FileKind, masker: Masker) -> Iterator[Record]:
    """A record has no response if the file does not say which status its request got."""
    skipped, is_empty = Skipped(), True
    for saved in kind.requests(path, skipped):
        if saved.error:
            continue
        is_empty = False
        exchange = to_exchange(saved._replace(timestamp=None), 0)
        record = Record(
            format=FORMAT,
            id=new_id(0),
            side="BASE",
            pool=FILE_POOL,
            started_at=exchange.started_at,
            request=exchange.request,
            response=Response(status=saved.status) if saved.status else None,
        )
        yield masker.mask(record)
    for line in skipped.format_lines():
        log.warning("%s", printable(line))
    if is_empty:
        raise NeoError(f"{path} holds no answered request")


def store_traffic(store: Store, masker: Masker) -> Iterator[Record]:
    damaged: list[DamagedSegment] = []
    for record in stored_records(store, damaged):
        if record.parent is None:
            yield masker.refresh(record)
    for segment in damaged:
        log.warning("%s", segment)
