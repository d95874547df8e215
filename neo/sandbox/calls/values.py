"""Writes a call's values as JSON in which masking finds what it must hide."""

import hashlib
import re
from typing import Any, NamedTuple

import msgspec

from neo.record import Operation

SECRET = "secret"
"""Masking hides whatever has this name. A value gets it when nothing says what the value is."""
SHARED_POOLS = ("postgresql", "redis")
"""A request's calls to each of these share one record."""
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[\d.:+Z-]{0,16}")

_MAX_READABLE_LENGTH = 16_000


class Described(NamedTuple):
    operation: Operation
    values: Any


def to_bytes(value: object) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")


def hidden(value: object) -> dict[str, str]:
    """Stands for a value that cannot be read. Masking turns the digest into a keyed token, which can be compared."""
    return {SECRET: hashlib.sha256(to_bytes(value)).hexdigest()}


def readable(value: object) -> Any:
    """Returns the text, or the JSON object or array that it holds. Binary and very long values are hidden."""
    if value is None:
        return None
    data = to_bytes(value)
    # PostgreSQL writes binary data as \x and hex digits.
    if len(data) > _MAX_READABLE_LENGTH or data.startswith(b"\\x") or b"\0" in data:
        return hidden(data)
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return hidden(data)
    if text.startswith(("{", "[")):
        try:
            return msgspec.json.decode(data, type=msgspec.Raw)
        except (msgspec.DecodeError, RecursionError):
            return text
    return text
