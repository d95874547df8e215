"""Formats numbers, times and lists the same way in every output."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

SIDE_NAMES = {"BASE": "N", "NEW": "N+1", "CONTROL": "Control"}


class _TimeWindow(Protocol):
    @property
    def since(self) -> datetime: ...

    @property
    def until(self) -> datetime: ...


def number(value: float) -> str:
    """Format a number with three significant digits below 100, and with no decimals from 100 up."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def inflect(amount: int, singular: str, plural: str = "") -> str:
    """Return the noun alone, in the singular or plural that fits the amount."""
    return singular if amount == 1 else plural or singular + "s"


def count(amount: int, singular: str, plural: str = "") -> str:
    """Return the amount with its noun: `1 pair`, `1,200 pairs`."""
    return f"{amount:,} {inflect(amount, singular, plural)}"


def percent(part: float, whole: float = 1) -> str:
    """Format a share as a percentage. It is never rounded down to 0% or up to 100%."""
    share = 100 * part / whole if whole else 0
    if share <= 0 or share >= 100:
        return "0%" if share <= 0 else "100%"
    if share < 0.1 or share > 99.9:
        return "<0.1%" if share < 0.1 else ">99.9%"
    return f"{share:.1f}".removesuffix(".0") + "%" if share < 10 or share > 99 else f"{share:.0f}%"


def milliseconds(value: float) -> str:
    return f"{number(value)} ms" if value < 1000 else f"{number(value / 1000)} s"


def utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def period(window: _TimeWindow) -> str:
    since, until = utc(window.since), utc(window.until)
    time_format = "%H:%M:%S" if until - since < timedelta(minutes=1) else "%H:%M"
    day = "" if until.date() == since.date() else f"{until:%Y-%m-%d} "
    return f"{since:%Y-%m-%d} {since:{time_format}} to {day}{until:{time_format}} UTC"


def shorten(text: str, limit: int) -> str:
    """Cut the middle out of a long text. The end is kept, since paths and URLs often differ only there."""
    if len(text) <= limit:
        return text
    tail = limit // 3
    return f"{text[: limit - tail - 1]}…{text[-tail:]}"


def short_list(names: Sequence[str], limit: int = 3) -> str:
    """Join the first names and count the rest: `a, b, c and 5 more`."""
    shown = ", ".join(shorten(name, 120) for name in names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


def listed(names: Iterable[str], limit: int = 3) -> str:
    """Join the distinct names as a sentence would: `a, b, c and 2 more`."""
    shown = list(dict.fromkeys(names))
    if len(shown) > limit + 1:
        shown[limit:] = [f"{len(shown) - limit:,} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else shown[0]


def as_json(value: Any, indent: int | None = None) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, indent=indent, default=str)
    except RecursionError:
        return "(nested too deeply to show)"
