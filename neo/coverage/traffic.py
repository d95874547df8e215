"""Reads the team's test traffic and masks it like production's, so that both get the same routes."""

import logging
from collections.abc import Iterator
from pathlib import Path

from neo.errors import NeoError
from neo.masking import Masker
from neo.mirror_id import new_id
from neo.record import FORMAT, Record, Response
from neo.sources.har import read_har
from neo.sources.skipped import Skipped
from neo.storage import DamagedSegment, Store
from neo.storage.export import stored_records
from neo.text.printable import printable

log = logging.getLogger(__name__)


def har_traffic(path: Path, masker: Masker) -> list[Record]:
    skipped = Skipped()
    records = [
        masker.mask(
            Record(
                format=FORMAT,
                id=new_id(0),
                side="BASE",
                pool="",
                started_at=entry.started_at,
                request=entry.request,
                response=Response(status=entry.response.status),
            )
        )
        for entry in read_har(path, skipped)
        if entry.response
    ]
    for line in skipped.format_lines():
        log.warning("%s", printable(line))
    if not records:
        raise NeoError(f"{path} holds no answered request")
    return records


def store_traffic(store: Store, masker: Masker) -> Iterator[Record]:
    damaged: list[DamagedSegment] = []
    for record in stored_records(store, damaged):
        if record.parent is None:
            yield masker.refresh(record)
    for segment in damaged:
        log.warning("%s", segment)
