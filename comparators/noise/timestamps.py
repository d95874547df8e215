"""Parses the timestamps that servers print, and tells the current time from a stored date."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import NamedTuple

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
TIMESTAMP = (
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?(?:Z|UTC|GMT|[+-]\d\d:?\d\d))?"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{4}} \d\d:\d\d:\d\d(?: (?:GMT|UTC|[+-]\d{{4}}))?"
    r"|\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?|\s?[APap]\.?[Mm]\b)(?:\s?[APap]\.?[Mm]\b)?"
    r"|(?<![\d:])(?:[01]\d|2[0-3])[:h][0-5]\d(?![\w:])"
    r"|\d{8}T\d{6}Z?|20\d\d[01]\d[0-3]\d[_-]?[0-2]\d[0-5]\d[0-5]\d(?![^\W_])"
    r"|[12]\d{9}(?:\d{3}){0,3}(?:\.\d{1,9})?(?!\d|[A-Za-z]\w\w)"
)
_TIMESTAMP = re.compile(TIMESTAMP)
_CLOCK = re.compile(r"(\d\d?)[:h](\d\d)(?::(\d\d(?:\.\d+)?))?(?:,\d+)?\s?([AaPp])?")
_COMPACT = re.compile(r"(\d{8})[_-]?(\d{6})")
_FRACTION = re.compile(r"[.,]\d+")
_NUMBER_OR_NAME = re.compile(rf"\d+|{_MONTH}|(?i:[ap](?=\.?m))")

_NEAR_SECONDS = 300
_MAX_DRIFT_SECONDS = 65
_HALF_HOUR = 1800
_MAX_ZONE_OFFSET = 14 * 3600 + _NEAR_SECONDS
_DAY = 86_400
_MAX_COPY_DELAY_SECONDS = 120
_MAX_COPY_LEAD_SECONDS = 2
_MAX_AGE_OF_A_WRITE = 30 * _DAY


class Timestamp(NamedTuple):
    seconds: float
    has_zone: bool
    has_date: bool = True


def parse_timestamp(text: str) -> Timestamp | None:
    return _parse(text) if _TIMESTAMP.fullmatch(text) else None


@lru_cache(maxsize=64)  # The replies of one second have the same `Date`.
def _parse(text: str) -> Timestamp | None:
    try:
        if compact := _COMPACT.fullmatch(text):
            text = "T".join(compact.groups())
        if text.replace(".", "").isdigit():
            return Timestamp(float(text) / 10 ** (len(text.partition(".")[0]) - 10), has_zone=True)
        if clock := _CLOCK.match(text):
            hour = int(clock[1]) % 12 + (12 if clock[4] in "Pp" else 0) if clock[4] else int(clock[1])
            return Timestamp(hour * 3600 + int(clock[2]) * 60 + float(clock[3] or 0), has_zone=False, has_date=False)
        if text[:4].isdigit():
            parsed = datetime.fromisoformat(re.sub(r" ?(?:UTC|GMT|Z)$", "Z", text))
        else:
            parsed = parsedate_to_datetime(text)
    except ValueError:
        return None
    return Timestamp(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp(), has_zone=parsed.tzinfo is not None)


def with_noon_in_digits(text: str) -> str:
    """A clock that shows "11:59 a.m." may show "noon" a minute later."""
    return text.replace("noon", "12:00 p.m.").replace("midnight", "12:00 a.m.")


def are_both_current_time(base: str, new: str, base_time: float, new_time: float, *, may_be_ahead: bool) -> bool:
    """Return whether both texts show the time at which their request was answered.

    With `may_be_ahead`, two expiry times also count, if both are the same distance in the future.
    """
    first, second = parse_timestamp(base), parse_timestamp(new)
    if first is None or second is None or _format_of(base) != _format_of(new):
        return False
    base_offset, new_offset = first.seconds - base_time, second.seconds - new_time
    is_lifetime = may_be_ahead and max(base_offset, new_offset) > _MAX_DRIFT_SECONDS
    if first.has_zone and not is_lifetime and max(abs(base_offset), abs(new_offset)) <= _NEAR_SECONDS:
        return True
    drift = base_offset - new_offset if first.has_date else _distance_to_multiple(base_offset - new_offset, _DAY)
    if abs(drift) > _MAX_DRIFT_SECONDS:
        return False
    if may_be_ahead and first.has_date and base_offset > 0:
        return True
    # The value may be the local time in an unknown zone.
    in_some_zone = not first.has_date or abs(base_offset) <= _MAX_ZONE_OFFSET
    return not first.has_zone and in_some_zone and _distance_to_multiple(base_offset, _HALF_HOUR) <= _MAX_DRIFT_SECONDS


def are_times_of_one_write(base: str, new: str, base_time: float) -> bool:
    """Return whether both texts may be the past moment at which each build performed the same write of a visit.

    N+1 performs it with N or up to two minutes later, and its data shows that time from then on.
    """
    first, second = parse_timestamp(base), parse_timestamp(new)
    if first is None or second is None or _format_of(base) != _format_of(new):
        return False
    if bool(_FRACTION.search(base)) != bool(_FRACTION.search(new)):
        return False
    ahead = _MAX_COPY_LEAD_SECONDS if first.has_zone else _MAX_ZONE_OFFSET
    is_past = not first.has_date or -_MAX_AGE_OF_A_WRITE <= first.seconds - base_time <= ahead
    return is_past and -_MAX_COPY_LEAD_SECONDS <= second.seconds - first.seconds <= _MAX_COPY_DELAY_SECONDS


def _distance_to_multiple(seconds: float, period: int) -> float:
    return min(seconds % period, -seconds % period)


@lru_cache(maxsize=64)
def _format_of(text: str) -> str:
    whole = _FRACTION.sub("", text)
    return str(len(whole)) if whole.isdigit() else _NUMBER_OR_NAME.sub("0", whole)
