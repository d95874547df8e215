"""Reading the moments that servers print, and telling "now" from a stored date."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
TIMESTAMP = (
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?(?:Z|UTC|GMT|[+-]\d\d:?\d\d))?"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{4}} \d\d:\d\d:\d\d(?: (?:GMT|UTC|[+-]\d{{4}}))?"
    r"|\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?| ?[APap]\.?[Mm]\b)(?: ?[APap]\.?[Mm]\b)?"
    r"|[12]\d{9}(?:\d{3}){0,3}(?:\.\d{1,9})?(?!\d)"
)
_TIMESTAMP = re.compile(TIMESTAMP)
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([AaPp])?")
_FRACTION = re.compile(r"[.,]\d+")
_NUMBER_OR_NAME = re.compile(rf"\d+|{_MONTH}|(?i:[ap](?=\.?m))")

_NEAR_SECONDS = 300
_DRIFT_SECONDS = 65
_HALF_HOUR = 1800
_FURTHEST_ZONE = 14 * 3600 + _NEAR_SECONDS
_DAY = 86_400


class Moment(NamedTuple):
    seconds: float
    has_zone: bool
    has_date: bool = True


def read_moment(text: str) -> Moment | None:
    if not _TIMESTAMP.fullmatch(text):
        return None
    try:
        if ":" not in text:
            return Moment(float(text) / 10 ** (len(text.partition(".")[0]) - 10), has_zone=True)
        if clock := _CLOCK.match(text):
            hour = int(clock[1]) % 12 + (12 if clock[4] in "Pp" else 0) if clock[4] else int(clock[1])
            return Moment(hour * 3600 + int(clock[2]) * 60 + float(clock[3] or 0), has_zone=False, has_date=False)
        if text[4] == "-" and text[:4].isdigit():
            moment = datetime.fromisoformat(re.sub(r" ?(?:UTC|GMT|Z)$", "Z", text))
        else:
            moment = parsedate_to_datetime(text)
    except ValueError:
        return None
    return Moment(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), has_zone=moment.tzinfo is not None)


def follow_the_clock(base: str, new: str, base_time: float, new_time: float, *, may_be_ahead: bool) -> bool:
    """Whether both are the time of their own exchange or, for an expiry, the same time after it."""
    first, second = read_moment(base), read_moment(new)
    if first is None or second is None or _format(base) != _format(new):
        return False
    base_lead, new_lead = first.seconds - base_time, second.seconds - new_time
    if may_be_ahead and first.has_zone and base_lead > _DRIFT_SECONDS and new_lead < 0:
        return False  # N+1 gives what has already expired.
    if first.has_zone and abs(base_lead) <= _NEAR_SECONDS and abs(new_lead) <= _NEAR_SECONDS:
        return True
    drift = base_lead - new_lead if first.has_date else _off(base_lead - new_lead, _DAY)
    if abs(drift) > _DRIFT_SECONDS:
        return False
    if may_be_ahead and first.has_date and base_lead > 0:
        return True
    # Local time in a zone that we do not know.
    in_some_zone = not first.has_date or abs(base_lead) <= _FURTHEST_ZONE
    return not first.has_zone and in_some_zone and _off(base_lead, _HALF_HOUR) <= _DRIFT_SECONDS


def _off(seconds: float, period: int) -> float:
    """How far from a whole number of periods."""
    return min(seconds % period, -seconds % period)


def _format(text: str) -> str:
    whole = _FRACTION.sub("", text)
    return str(len(whole)) if whole.isdigit() else _NUMBER_OR_NAME.sub("0", whole)
