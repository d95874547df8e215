"""What masking does to a saved body or to records, laid out for a person."""

import mimetypes
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from neo.masking.masker import Masked, Masker
from neo.mirror_id import new_id
from neo.record import FORMAT, Record, Request, Response

_LINE_TYPES = {".ndjson": "application/json", ".jsonl": "application/json"}


def preview_body(data: bytes, file_name: str, masker: Masker) -> tuple[str, list[Masked]]:
    """The masked text, empty if none would be stored, and each value that was masked."""
    name = file_name.lower()
    content_type = _LINE_TYPES.get(name[name.rfind(".") :]) or mimetypes.guess_type(name)[0] or "text/plain"
    if content_type.startswith("text/") and _is_form(data):
        content_type = "application/x-www-form-urlencoded"
    elif data.startswith(b"--") and b"content-disposition:" in data[:400].lower():
        content_type = "multipart/form-data"
    record, notes = masker.explain(
        Record(
            format=FORMAT,
            id=new_id(0, entropy=bytes(10)),
            side="BASE",
            pool="preview",
            started_at=datetime.fromtimestamp(0, UTC),
            request=Request(method="GET", url="/"),
            response=Response(status=200, headers=[("Content-Type", content_type)], body_base64=data),
        )
    )
    body = record.response.body if record.response else None
    return body or "", [
        note._replace(place=note.place.removeprefix("response ").removeprefix("body, ")) for note in notes
    ]


def preview_records(records: Iterable[Record], masker: Masker) -> Iterator[tuple[Record, list[Masked]]]:
    for number, record in enumerate(records, 1):
        masked, notes = masker.explain(record)
        yield masked, [note._replace(place=f"record {number}, {note.place}") for note in notes]


def _is_form(data: bytes) -> bool:
    return b"=" in data and b"&" in data and len(data.split(None, 1)) == 1 and data[:1].isalnum()
