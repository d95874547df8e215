"""Charts as inline SVG. They need no script and no inline style, and their text keeps its size at any width."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from markupsafe import Markup

from neo.reports.templating import templates

_TONES = 6
_TICKS = 5


class Series(NamedTuple):
    name: str
    values: Sequence[float | None]
    """One for each label; None is a gap."""
    tone: str = ""
    """`issue`, `accepted`, `noise`, `identical` or `uncompared`; by default the next free colour."""


class _Box(NamedTuple):
    """In percent of the plot."""

    tone: str
    y: float
    height: float


def bar_chart(title: str, labels: Sequence[str], series: Sequence[Series], unit: str = "") -> Markup:
    """Stacked bars, one for each label, with the first series at the bottom."""
    series = _with_tones(series)
    columns = [[each.values[index] or 0 for each in series] for index in range(len(labels))]
    top = _round_up(max(map(sum, columns), default=0))
    bars = []
    for column in columns:
        boxes, y = [], 100.0
        for each, value in zip(series, column, strict=True):
            if value:
                # One issue among a million pairs must still show.
                height = max(100 * value / top, 1.5)
                y -= height
                boxes.append(_Box(each.tone, round(y, 2), round(height, 2)))
        bars.append(boxes)
    return _render(title, labels, series, unit, top, bars=bars, lines=[])


def line_chart(title: str, labels: Sequence[str], series: Sequence[Series], unit: str = "") -> Markup:
    """One line for each series, over evenly spaced labels."""
    series = _with_tones(series)
    top = _round_up(max((value or 0 for each in series for value in each.values), default=0))
    lines = [(each.tone, _path(each.values, len(labels), top)) for each in series]
    return _render(title, labels, series, unit, top, bars=[], lines=lines)


def _path(values: Sequence[float | None], slots: int, top: float) -> str:
    strokes = []
    for is_gap, run in groupby(enumerate(values), key=lambda point: point[1] is None):
        if not is_gap:
            points = [f"{100 * (at + 0.5) / slots:.2f} {100 - 100 * (value or 0) / top:.2f}" for at, value in run]
            strokes.append(f"M{'L'.join(points)}h0")  # The empty step draws a lone point as a dot.
    return "".join(strokes)


def _with_tones(series: Sequence[Series]) -> list[Series]:
    return [each._replace(tone=each.tone or f"series-{index % _TONES + 1}") for index, each in enumerate(series)]


def _round_up(value: float) -> float:
    """An axis end whose half is a round number too."""
    if value <= 0:
        return 2
    scale: float = 10 ** math.floor(math.log10(value))
    return next(step * scale for step in (1, 2, 4, 6, 8, 10) if step * scale >= value)


def _render(title: str, labels: Sequence[str], series: list[Series], unit: str, top: float, **marks: Any) -> Markup:
    template = templates().get_template("chart.html")
    ticks = range(0, len(labels), math.ceil(len(labels) / _TICKS) or 1)
    return Markup(template.render(title=title, labels=labels, series=series, unit=unit, top=top, ticks=ticks, **marks))
