"""Numbers, times and lists, spelled the same way in every output."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

SIDE_NAMES = {"BASE": "N", "NEW": "N+1", "CONTROL": "Control"}


class _Span(Protocol):
    @property
    def since(self) -> datetime: ...

    @property
    def until(self) -> datetime: ...


def number(value: float) -> str:
    """Three significant digits below 100, and whole numbers from there."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def inflect(amount: int, singular: str, plural: str = "") -> str:
    """The noun alone, in the form that fits the amount."""
    return singular if amount == 1 else plural or singular + "s"


def count(amount: int, singular: str, plural: str = "") -> str:
    """The amount with its noun: `1 pair`, `1,200 pairs`."""
    return f"{amount:,} {inflect(amount, singular, plural)}"


def percent(part: float, whole: float = 1) -> str:
    """Never rounds some to 0% or most to 100%."""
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


def period(window: _Span) -> str:
    since, until = utc(window.since), utc(window.until)
    clock = "%H:%M:%S" if until - since < timedelta(minutes=1) else "%H:%M"
    day = "" if until.date() == since.date() else f"{until:%Y-%m-%d} "
    return f"{since:%Y-%m-%d} {since:{clock}} to {day}{until:{clock}} UTC"


def shorten(text: str, limit: int) -> str:
    """Keeps both ends, since paths and URLs often differ only in the last part."""
    if len(text) <= limit:
        return text
    tail = limit // 3
    return f"{text[: limit - tail - 1]}…{text[-tail:]}"


def some(names: Sequence[str], limit: int = 3) -> str:
    shown = ", ".join(shorten(name, 120) for name in names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


def as_json(value: Any, indent: int | None = None) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, indent=indent, default=str)
    except RecursionError:
        return "(nested too deeply to show)"
