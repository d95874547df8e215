"""Builds a `multipart/form-data` body (RFC 7578) for a file that saved only the form's fields."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

_BOUNDARY = re.compile(r'boundary=(?:"([^"]+)"|([^;\s"]+))', re.IGNORECASE)
# Browsers escape these three in a name.
_ESCAPES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})


class Part(NamedTuple):
    name: str
    value: str
    file_name: str | None = None
    content_type: str | None = None


def encode_multipart(parts: Sequence[Part], content_type: str) -> tuple[str, bytes]:
    """Return the content type and the body. The boundary that `content_type` names is kept, if it can be."""
    named = _BOUNDARY.search(content_type)
    boundary = (named[1] or named[2]) if named else ""
    if not boundary or any(f"--{boundary}" in part.value for part in parts):
        boundary = hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
        content_type = f"multipart/form-data; boundary={boundary}"
    body = "".join(f"--{boundary}\r\n{_head(part)}\r\n\r\n{part.value}\r\n" for part in parts)
    return content_type, f"{body}--{boundary}--\r\n".encode(errors="replace")


def _head(part: Part) -> str:
    head = f'Content-Disposition: form-data; name="{part.name.translate(_ESCAPES)}"'
    if part.file_name is not None:
        head += f'; filename="{part.file_name.translate(_ESCAPES)}"'
    return f"{head}\r\nContent-Type: {' '.join(part.content_type.split())}" if part.content_type else head
