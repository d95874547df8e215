"""Shows what masking does to a saved body or to records, for `neo mask`."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import PurePath

from neo.masking.masker import MaskedValue, Masker
from neo.mirror_id import new_id
from neo.record import FORMAT, Record, Request, Response
from neo.text.printable import printable

# The format of any other file is decided by its first bytes, as for a mislabelled body.
_TYPES_BY_SUFFIX = {
    ".json": "application/json",
    ".html": "text/html",
    ".htm": "text/html",
    ".xml": "application/xml",
    ".csv": "text/csv",
    ".js": "text/javascript",
    ".css": "text/css",
    **{f".{name}": f"image/{name}" for name in ("png", "jpg", "jpeg", "gif", "webp", "avif", "ico")},
}


def standalone_record(request: Request, response: Response | None) -> Record:
    return Record(
        format=FORMAT,
        id=new_id(0, entropy=bytes(10)),
        side="BASE",
        pool="preview",
        started_at=datetime.fromtimestamp(0, UTC),
        request=request,
        response=response,
    )


def preview_body(data: bytes, file_name: str, masker: Masker) -> tuple[str, list[MaskedValue]]:
    """Return the masked text, which is empty if the body would be withheld, and each value that was masked."""
    content_type = _TYPES_BY_SUFFIX.get(PurePath(file_name.lower().removesuffix(".gz")).suffix, "text/plain")
    if content_type == "text/plain" and _looks_like_a_form(data):
        content_type, data = "application/x-www-form-urlencoded", data.rstrip()
    elif data.startswith(b"--") and b"content-disposition:" in data[:400].lower():
        content_type = "multipart/form-data"
    response = Response(status=200, headers=[("Content-Type", content_type)], body_base64=data)
    record, values = masker.explain(standalone_record(Request(method="GET", url="/"), response))
    text = record.response.body if record.response else None
    return text or "", [
        value._replace(place=value.place.removeprefix("response ").removeprefix("body, ")) for value in values
    ]


def _looks_like_a_form(data: bytes) -> bool:
    return data[:1].isalnum() and b"=" in data and len(data.split(None, 1)) == 1


def preview_records(records: Iterable[Record], masker: Masker) -> tuple[list[Record], list[MaskedValue]]:
    explained = [masker.explain(record) for record in records]
    return [record for record, _ in explained], [
        value._replace(place=f"record {number}, {value.place}")
        for number, (_, values) in enumerate(explained, 1)
        for value in values
    ]


def format_table(values: list[MaskedValue]) -> str:
    if not values:
        return "Nothing is masked."
    rows = [
        ("Place", "Rule", "Stored as"),
        *((printable(place), printable(rule), token) for place, rule, token in values),
    ]
    place_width, rule_width = (min(max(len(row[column]) for row in rows), 60) for column in (0, 1))
    lines = [f"{place:{place_width}}  {rule:{rule_width}}  {token}" for place, rule, token in rows]
    return "\n".join([*lines, f"{len(values):,} masked."])
