"""Parses the durations, times and percentages that users type.

Each parser raises a ValueError that says what to type instead.
"""

import math
import re
from datetime import datetime

from neo.text.formatting import utc

_SECONDS_PER_UNIT = {
    name: seconds
    for seconds, names in {
        0.001: "ms millisecond milliseconds",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for name in names.split()
}
_AMOUNT = re.compile(r"(\d{1,9}(?:\.\d{1,9})?|\.\d{1,9}) *([a-z]+) *")
_MAX_DURATION_SECONDS = 50 * 365 * 86400


def parse_duration(text: str) -> float:
    """Return the seconds in `90s`, `1h30m`, `2 days` or a bare number of seconds."""
    normalized = text.strip().lower()
    if normalized.replace(".", "", 1).isdecimal():
        normalized += "s"
    amounts = _AMOUNT.findall(normalized)
    if not amounts or _AMOUNT.sub("", normalized) or any(unit not in _SECONDS_PER_UNIT for _, unit in amounts):
        raise ValueError("give a duration such as 30s, 10m, 1h30m or 7d")
    seconds = sum(float(number) * _SECONDS_PER_UNIT[unit] for number, unit in amounts)
    if seconds > _MAX_DURATION_SECONDS:
        raise ValueError("give a duration of at most 50 years")
    return seconds


def parse_time(text: str) -> datetime:
    """Parse an ISO 8601 time. A time with no zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        return utc(moment)
    except (ValueError, OverflowError):
        raise ValueError("give a time such as 2026-12-25T10:00Z") from None


def unix_seconds(number: float) -> float:
    """After 1973, the size of a Unix time tells whether it is in seconds, or milli-, micro- or nanoseconds."""
    for per_second in (1, 1e3, 1e6, 1e9):
        if number < 1e11 * per_second:
            return number / per_second
    raise ValueError("give a Unix time of at most 20 digits")


def parse_percentage(text: str) -> float:
    try:
        number = float(text.strip().removesuffix("%").replace(",", "."))
    except ValueError:
        number = math.nan
    if not 0 <= number <= 100:
        raise ValueError("give a number from 0 to 100, such as 2.5")
    return number
