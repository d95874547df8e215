"""Reads relative times, such as "12 minutes ago", and tells those that only the passing of time has changed.

"Ready in 12 minutes" may be a fixed fact, so it is not among them.
"""

import re

from neo.text.memo import memoised

_UNIT = "seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d|weeks?|w"
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 7 * 86_400}
_AMOUNT = rf"(?:\d{{1,4}}\s?|(?:an?|one|a few|half a)\s)(?:{_UNIT})\b"
_SPAN = rf"(?:(?:about|less than|over|almost)\s)?{_AMOUNT}(?:(?:,|\sand)?\s{_AMOUNT})?"
RELATIVE_TIME = re.compile(rf"(?i)\b({_SPAN}\s(?:ago|from now)|just now|(?:a )?moments? ago|(?<![^(])now(?![^)]))\b")
_PART = re.compile(rf"(\d+|\b(?:an?|one|few)\s)\s?({_UNIT})\b")
_MINUTE = 60
_CLOCK_SKEW_SECONDS = 2
_TICKS_EXPLAINED = 60


def has_only_aged(base: str, new: str, seconds_later: float) -> bool:
    """Return whether two relative times may be the same moment, if N+1 answered `seconds_later` than N.

    A count of hours or days that is one off is more often a bug than a tick, unless that much time has passed.
    """
    (one, base_unit), (other, new_unit) = _read(base), _read(new)
    unit, gap = min(base_unit, new_unit), abs(seconds_later)
    if one == other or unit > max(_MINUTE, _TICKS_EXPLAINED * gap):
        return False  # Other words for the same time are a change of wording.
    # Each side rounds, and "44 minutes" may be followed by "about 1 hour".
    is_rounded_up = base_unit != new_unit and "about" in f"{base} {new}".lower()
    slack = max(base_unit, new_unit) / 4 + unit if is_rounded_up else max(unit, _MINUTE)
    slack += _CLOCK_SKEW_SECONDS + min(gap, _MINUTE)
    return abs(other - one - seconds_later) <= slack and one * other >= 0


@memoised
def has_only_ticked(base: str, new: str) -> bool:
    """Return whether two texts differ only in relative times that are one step apart, in whatever unit."""
    base_parts, new_parts = RELATIVE_TIME.split(base), RELATIVE_TIME.split(new)
    if base_parts[::2] != new_parts[::2]:
        return False
    times = [
        (_read(one), _read(other)) for one, other in zip(base_parts[1::2], new_parts[1::2], strict=True) if one != other
    ]
    return bool(times) and all(0 < abs(one[0] - other[0]) <= min(one[1], other[1]) for one, other in times)


def _read(text: str) -> tuple[int, int]:
    """Return the seconds since the moment, and those of the smallest unit. "Just now" is anything below a minute."""
    text = text.lower()
    parts = [(int(amount) if amount.isdigit() else 1, _SECONDS[unit[0]]) for amount, unit in _PART.findall(text)]
    if not parts or text.startswith(("less than a", "half", "a few s")):
        return 0, _MINUTE
    seconds = sum(amount * size for amount, size in parts)
    return seconds if text.endswith("ago") else -seconds, parts[-1][1]
