"""Builds the sentences and tables that both the terminal and the page show."""

from typing import NamedTuple

from neo.load.result import LATENCIES, Figures, HostResult, Result
from neo.text.formatting import count, number, percent

PHASE_NAMES = {"ramp_up": "Ramp-up", "steady": "Steady", "ramp_down": "Ramp-down"}
ALL_REQUESTS = "All requests"

_NOTABLE_CHANGE = 0.1
_NOTABLE_MS = 1


class Cell(NamedTuple):
    text: str
    tone: str = ""


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]


def headline(result: Result) -> str:
    if result.verdict == "issues":
        return f"{count(sum(check.broken for check in result.thresholds), 'threshold')} broken"
    if result.verdict == "inconclusive":
        return "Inconclusive"
    return "Every threshold held" if result.thresholds else "The run finished; no threshold was set"


def summary(measured: HostResult) -> str:
    total, clients = measured.total, measured.clients
    outside, share = measured.failures_outside_requests, percent(total.failures, total.count)
    detail = f", with {count(outside, 'failure')} outside any request ({share} in all)" if outside else f" ({share})"
    return (
        f"{count(total.count - outside, 'request')} to {measured.host} in {number(measured.seconds)} s; "
        f"{total.failures - outside:,} failed{detail}. "
        f"{clients.with_errors:,} of {count(clients.started, 'client')} met an error ({percent(clients.error_share)})."
    )


def sides(result: Result) -> list[tuple[str, HostResult]]:
    """Return the result of each host, with the prefix for its titles."""
    return [("N: ", result.baseline), ("N+1: ", result)] if result.baseline else [("", result)]


def figures_table(title: str, rows: dict[str, Figures], total: Figures | None = None) -> Table:
    columns = ["Count", "Failures", "Per second", *(f"{latency} ms" for latency in LATENCIES)]
    named = [*rows.items(), *([(ALL_REQUESTS, total)] if total else [])]
    return Table(title, columns, [(name, _cells(figures)) for name, figures in named])


def side_by_side(before: HostResult, after: HostResult) -> Table:
    names = {**before.operations, **after.operations}
    pairs = [(name, before.operations.get(name), after.operations.get(name)) for name in names]
    columns = ["Count N", "N+1", "Failed N", "N+1", "p50 ms N", "N+1", "Change", "p95 ms N", "N+1", "Change"]
    rows = [
        (name, _comparison_cells(old, new)) for name, old, new in [*pairs, (ALL_REQUESTS, before.total, after.total)]
    ]
    return Table("N and N+1", columns, rows)


def _cells(figures: Figures) -> list[Cell]:
    failures = f"{figures.failures:,} ({percent(figures.failures, figures.count)})"
    return [
        Cell(f"{figures.count:,}"),
        Cell(failures, "bad") if figures.failures else Cell("0"),
        Cell(number(figures.per_second)),
        *(_number_cell(getattr(figures, f"{latency}_ms")) for latency in LATENCIES),
    ]


def _comparison_cells(old: Figures | None, new: Figures | None) -> list[Cell]:
    shares = [each.failures / each.count if each and each.count else 0 for each in (old, new)]
    cells = [Cell(f"{each.count if each else 0:,}") for each in (old, new)]
    fails_more = shares[1] > shares[0] * (1 + _NOTABLE_CHANGE)
    cells += [Cell(percent(shares[0])), Cell(percent(shares[1]), "bad" if fails_more else "")]
    for latency in ("p50_ms", "p95_ms"):
        before, after = (getattr(each, latency, None) for each in (old, new))
        cells += [_number_cell(before), _number_cell(after), _change_cell(before, after)]
    return cells


def _number_cell(value: float | None) -> Cell:
    return Cell("-" if value is None else number(value))


def _change_cell(before: float | None, after: float | None) -> Cell:
    if not before or after is None:
        return Cell("-")
    change = after / before - 1
    notable = abs(change) >= _NOTABLE_CHANGE and abs(after - before) >= _NOTABLE_MS
    return Cell(f"{change:+,.0%}", ("bad" if change > 0 else "good") if notable else "")
