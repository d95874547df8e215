"""Draws charts as inline SVG. They need no script or inline style, and their text keeps its size at any width."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from markupsafe import Markup

from neo.reports.templating import templates

_COLOUR_COUNT = 6
_MAX_TICKS = 5


class Series(NamedTuple):
    name: str
    values: Sequence[float | None]
    """There is one value for each label. None leaves a gap."""
    tone: str = ""
    """The colour: `issue`, `accepted`, `noise`, `identical` or `uncompared`. The default is the next unused one."""


class _BarSegment(NamedTuple):
    """One segment of a stacked bar. Its position and height are percentages of the plot's height."""

    tone: str
    y: float
    height: float


def bar_chart(title: str, labels: Sequence[str], series: Sequence[Series], unit: str = "") -> Markup:
    """Draw one stacked bar for each label, with the first series at the bottom."""
    series = _with_default_colours(series)
    columns = [[each.values[index] or 0 for each in series] for index in range(len(labels))]
    top = _axis_maximum(max(map(sum, columns), default=0))
    bars = []
    for column in columns:
        boxes, y = [], 100.0
        for each, value in zip(series, column, strict=True):
            if value:
                # One issue among a million pairs must still show.
                height = max(100 * value / top, 1.5)
                y -= height
                boxes.append(_BarSegment(each.tone, round(y, 2), round(height, 2)))
        bars.append(boxes)
    return _render(title, labels, series, unit, top, bars=bars, lines=[])


def line_chart(title: str, labels: Sequence[str], series: Sequence[Series], unit: str = "") -> Markup:
    """Draw one line for each series, over evenly spaced labels."""
    series = _with_default_colours(series)
    top = _axis_maximum(max((value or 0 for each in series for value in each.values), default=0))
    lines = [(each.tone, _svg_path(each.values, len(labels), top)) for each in series]
    return _render(title, labels, series, unit, top, bars=[], lines=lines)


def _svg_path(values: Sequence[float | None], label_count: int, top: float) -> str:
    subpaths = []
    for is_gap, run in groupby(enumerate(values), key=lambda point: point[1] is None):
        if not is_gap:
            points = [
                f"{100 * (index + 0.5) / label_count:.2f} {100 - 100 * (value or 0) / top:.2f}" for index, value in run
            ]
            subpaths.append(f"M{'L'.join(points)}h0")  # The zero-length step draws a single point as a dot.
    return "".join(subpaths)


def _with_default_colours(series: Sequence[Series]) -> list[Series]:
    return [each._replace(tone=each.tone or f"series-{index % _COLOUR_COUNT + 1}") for index, each in enumerate(series)]


def _axis_maximum(value: float) -> float:
    """Return a maximum for the axis that is a round number, and whose half is round too."""
    if value <= 0:
        return 2
    scale: float = 10 ** math.floor(math.log10(value))
    return next(step * scale for step in (1, 2, 4, 6, 8, 10) if step * scale >= value)


def _render(title: str, labels: Sequence[str], series: list[Series], unit: str, top: float, **shapes: Any) -> Markup:
    template = templates().get_template("chart.html")
    ticks = range(0, len(labels), math.ceil(len(labels) / _MAX_TICKS) or 1)
    return Markup(template.render(title=title, labels=labels, series=series, unit=unit, top=top, ticks=ticks, **shapes))
