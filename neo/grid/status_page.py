"""Renders the status page: current and past sessions by user, browser and hub."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup

from neo.grid.configuration import Configuration
from neo.grid.session_counts import CountKey, Counts, hub_key
from neo.grid.sessions.history import ALL, Minute, usage_of
from neo.reports.chart import Series, line_chart
from neo.reports.templating import templates

HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'self'", "Cache-Control": "no-store"}
_MAX_CHART_POINTS = 120
_MAX_CHART_LINES = 6


@dataclass(frozen=True)
class _Row:
    name: str
    running: int
    peak: int


@dataclass(frozen=True)
class _Section:
    rows: list[_Row]
    chart: Markup


def render(
    configuration: Configuration,
    minutes: list[Minute],
    running: Counts,
    *,
    source: str,
    queued: int,
    unresponsive_hubs: Collection[str],
) -> str:
    now = usage_of(running)
    labels, points = _chart_points(minutes)
    peaks = _peaks(points)
    offers = [offer for quota in configuration.quotas.values() for offer in quota.offers]
    capacities = {hub.address: configuration.capacities.get(hub_key(hub), 0) for hub in configuration.hubs.values()}

    def section(kind: str, configured: Collection[str]) -> _Section:
        names = {*configured, *(name for row_kind, name in peaks if row_kind == kind)}
        rows = [_Row(name, now[kind, name], peaks[kind, name]) for name in sorted(names)]
        busiest = sorted(rows, key=lambda row: -row.peak)[:_MAX_CHART_LINES]
        series = [Series(row.name, [point[kind, row.name] for point in points]) for row in busiest]
        which = f"the {_MAX_CHART_LINES} busiest" if len(rows) > _MAX_CHART_LINES else f"each {kind}"
        return _Section(rows, line_chart(f"Most sessions at once, for {which}", labels, series, unit="times in UTC"))

    return (
        templates(Path(__file__).parent / "templates")
        .get_template("status.html")
        .render(
            running=now[ALL],
            peak=peaks[ALL],
            since=minutes[0][0],
            queued=queued,
            source=source,
            errors=configuration.errors,
            capacities=capacities,
            regions={offer.hub.address: offer.region for offer in offers},
            unresponsive={hub.address for hub in configuration.hubs.values() if hub.id in unresponsive_hubs},
            users=section("user", configuration.quotas),
            browsers=section("browser", [f"{offer.browser} {offer.version}" for offer in offers]),
            hubs=section("hub", capacities),
        )
    )


def _chart_points(minutes: list[Minute]) -> tuple[list[str], list[Counter[CountKey]]]:
    step = math.ceil(len(minutes) / _MAX_CHART_POINTS)
    spans = [minutes[start : start + step] for start in range(0, len(minutes), step)]
    return [f"{span[0][0]:%H:%M}" for span in spans], [_peaks([usage for _, usage in span]) for span in spans]


def _peaks(usages: list[Counter[CountKey]]) -> Counter[CountKey]:
    peaks = Counter(usages[0])
    for usage in usages[1:]:
        peaks |= usage
    return peaks
