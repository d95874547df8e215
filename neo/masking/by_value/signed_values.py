"""Reads the time in a value that a framework has signed, such as Django's `payload:time:signature`."""

import base64
import re
import string
from functools import reduce

from neo.record import Record

_DELIMITER = re.compile(rb"[:.|]")
_BASE_62 = (string.digits + string.ascii_uppercase + string.ascii_lowercase).encode()
_SHORT_TIME = re.compile(rb"[\w-]{6}")
_DIGITS_OF_A_TIME = 10
_LAST_PARTS = 6
_CLOCK_SKEW_SECONDS = 3


def is_signed_during(record: Record, value: bytes) -> bool:
    """Whether one of the value's parts is the second of this exchange."""
    parts = _DELIMITER.split(value)
    start = record.started_at.timestamp()
    first, last = start - _CLOCK_SKEW_SECONDS, start + (record.duration_ms or 0) / 1000 + _CLOCK_SKEW_SECONDS
    return len(parts) > 1 and any(first <= time <= last for part in parts[-_LAST_PARTS:] for time in _times_in(part))


def _times_in(part: bytes) -> list[int]:
    """Unix time is written in decimal, in Django's base 62, or in the Base64 of Flask's itsdangerous."""
    if len(part) == _DIGITS_OF_A_TIME and part.isdigit():
        return [int(part)]
    if not _SHORT_TIME.fullmatch(part):
        return []
    in_base_62 = reduce(lambda number, digit: 62 * number + _BASE_62.find(digit), part, 0)
    return [in_base_62, int.from_bytes(base64.urlsafe_b64decode(part + b"=="))]
