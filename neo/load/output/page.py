"""Writes the results folder: `result.json`, and `index.html` in the style of the diff report."""

from collections.abc import Callable
from pathlib import Path

import msgspec
from markupsafe import Markup

from neo.files import read_bytes, write_atomically
from neo.load.output import tables
from neo.load.result import Result, TimelinePoint
from neo.reports.chart import Series, line_chart
from neo.reports.templating import STYLESHEET, templates

_Figure = Callable[[TimelinePoint], float | None]


def write_results(result: Result, folder: Path) -> Path:
    """Write the files, and return the path of the page."""
    write_atomically(folder / "result.json", msgspec.json.format(msgspec.json.encode(result)) + b"\n")
    write_atomically(folder / STYLESHEET.name, read_bytes(STYLESHEET))
    template = templates(Path(__file__).parent / "templates").get_template("load.html")
    write_atomically(
        folder / "index.html", template.render(result=result, tables=tables, charts=_charts(result)).encode()
    )
    return folder / "index.html"


def _charts(result: Result) -> list[Markup]:
    sides = tables.sides(result)
    longest = max((side.timeline for _, side in sides), key=len)
    labels = [f"{point.second // 60}:{point.second % 60:02}" for point in longest]

    def chart(title: str, unit: str, figures: dict[str, _Figure], tone: str = "") -> Markup:
        series = [
            Series(prefix + name, [*map(figure, side.timeline), *[None] * (len(labels) - len(side.timeline))], tone)
            for name, figure in figures.items()
            for prefix, side in sides
        ]
        return line_chart(title, labels, series, unit)

    latencies: dict[str, _Figure] = {"p50": lambda point: point.p50_ms, "p95": lambda point: point.p95_ms}
    if not result.baseline:
        latencies["p99"] = lambda point: point.p99_ms
    failed: _Figure = lambda point: 100 * point.failures / point.count if point.count else None  # noqa: E731
    return [
        chart("Clients", "", {"present": lambda point: point.clients}),
        chart("Throughput", "per second", {"requests": lambda point: point.per_second}),
        chart("Latency", "ms", latencies),
        chart("Errors", "% of requests", {"failed": failed}, "" if result.baseline else "issue"),
    ]
