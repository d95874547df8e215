"""Draws the chart of pairs over time."""

import math
from collections import Counter
from datetime import timedelta

from markupsafe import Markup

from neo.delta import Delta
from neo.reports.chart import Series, bar_chart
from neo.reports.overview import OUTCOME_LABELS
from neo.text.formatting import count, utc

_MAX_BARS = 90
_MINUTE = timedelta(minutes=1)


def timeline_chart(delta: Delta) -> Markup | None:
    """Return a chart of the whole window, in which a time without traffic shows as a gap."""
    if not any(interval.totals.pairs or interval.totals.unpaired for interval in delta.timeline):
        return None
    starts = [utc(interval.start) for interval in delta.timeline]
    step = max(1, *(interval.minutes for interval in delta.timeline))
    first = min(starts)
    first -= max(0, (first - utc(delta.window.since)) // (step * _MINUTE)) * step * _MINUTE
    minutes = max((utc(delta.window.until) - first) / _MINUTE, (max(starts) - first) / _MINUTE + 1)
    step *= math.ceil(minutes / step / _MAX_BARS)
    bars = range(math.ceil(minutes / step))

    pairs: Counter[tuple[str, int]] = Counter()
    for start, interval in zip(starts, delta.timeline, strict=True):
        for outcome in (*OUTCOME_LABELS, "unpaired", "lost"):
            pairs[outcome, (start - first) // (step * _MINUTE)] += getattr(interval.totals, outcome)
    series = [Series(name, [pairs[outcome, bar] for bar in bars], outcome) for outcome, name in OUTCOME_LABELS.items()]
    series.append(Series("unpaired or lost", [pairs["unpaired", bar] + pairs["lost", bar] for bar in bars], "missing"))
    time_format = "%H:%M" if minutes <= 24 * 60 else "%m-%d %H:%M"
    return bar_chart(
        "Pairs per minute" if step == 1 else f"Pairs per {count(step, 'minute')}",
        [f"{first + bar * step * _MINUTE:{time_format}}" for bar in bars],
        [each for each in series if any(each.values)],
        unit="times in UTC",
    )
