"""Prints live progress to standard error, and the results to standard output."""

import contextlib
from collections.abc import Callable, Iterator

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table
from rich.text import Text

from neo.load.master.aggregate import list_errors, merge_timings
from neo.load.master.run import Run
from neo.load.output import tables
from neo.load.result import Error, Result
from neo.load.stats import Timings
from neo.text.formatting import count, milliseconds, number
from neo.text.printable import printable

_MAX_ERRORS = 10
_MAX_LOG_LINES = 60
_MIN_SECONDS_BETWEEN_LINES = 5
_REPORT_DELAY_SECONDS = 0.6
_STYLES = {"bad": "red", "good": "green", "pass": "bold green", "issues": "bold red", "inconclusive": "bold yellow"}


def print_line(text: str, style: str = "", *, stderr: bool = False) -> None:
    Console(highlight=False, stderr=stderr).print(Text(printable(text), style), soft_wrap=True)


@contextlib.contextmanager
def live_progress() -> Iterator[Callable[[Run], None]]:
    """Show a bar on a terminal, and periodic lines elsewhere. Mistakes and the first errors are shown at once."""
    console = Console(stderr=True, highlight=False)
    columns = BarColumn(20), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=console, transient=True, auto_refresh=False, disable=not console.is_terminal)
    task = bar.add_task("")
    last_line_at = 0.0
    shown: set[str] = set()

    def show(run: Run) -> None:
        nonlocal last_line_at
        lines = []
        for error in list_errors(run.stats):
            key = f"{error.place} {error.mistake}" if error.place else _error_line(error)
            if key not in shown and (error.mistake or len(shown) < _MAX_ERRORS):
                shown.add(key)
                lines.append(_error_line(error))
        if console.is_terminal:
            bar.update(task, completed=run.seconds, total=run.plan.duration, description=_status(run), refresh=True)
        elif run.seconds - last_line_at >= max(_MIN_SECONDS_BETWEEN_LINES, run.plan.duration / _MAX_LOG_LINES):
            last_line_at = run.seconds
            lines.append(_status(run))
        for line in lines:
            console.print(Text(printable(line)), soft_wrap=True)

    with bar if console.is_terminal else contextlib.nullcontext():
        yield show


def _status(run: Run) -> str:
    step = run.plan.interval_seconds
    latest = run.stats.intervals.get(int((run.seconds - _REPORT_DELAY_SECONDS) / step) - 1, Timings())
    p95, failures = latest.percentile(95), merge_timings(run.stats.totals.values()).failures
    phase = tables.PHASE_NAMES[run.plan.phase_at(run.seconds)] if run.seconds < run.plan.duration else "Finishing"
    return (
        f"{phase} {run.seconds:.0f}/{run.plan.duration:.0f} s: "
        f"{count(run.active_clients, 'client')}, {number(latest.timed / step)}/s, "
        f"p95 {'-' if p95 is None else milliseconds(p95)}, {failures:,} failed"
    )


def print_result(result: Result) -> None:
    for prefix, side in tables.sides(result):
        _print_table(tables.figures_table(f"{prefix}Operation", side.operations, side.total))
        if len(side.phases) > 1:
            totals = {tables.PHASE_NAMES[name]: phase.total for name, phase in side.phases.items()}
            _print_table(tables.figures_table(f"{prefix}Phase", totals))
    if result.baseline:
        _print_table(tables.side_by_side(result.baseline, result))
    for prefix, side in tables.sides(result):
        print_line(prefix + tables.summary(side))
        for error in side.errors[:_MAX_ERRORS]:
            print_line(f"{error.count:>8,}  {_error_line(error)}")
        if len(side.errors) > _MAX_ERRORS:
            print_line(f"          and {count(len(side.errors) - _MAX_ERRORS, 'more cause')}")
        for warning in side.warnings:
            print_line(f"Warning: {prefix}{warning}", "yellow")
    print_line(tables.headline(result), _STYLES[result.verdict])
    for reason in result.reasons:
        print_line(f"  {reason}")


def _error_line(error: Error) -> str:
    return (
        f"{error.place}: {error.cause} (in {error.operation})" if error.place else f"{error.operation}: {error.cause}"
    )


def _print_table(content: tables.Table) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(content.title, overflow="fold", min_width=12)
    for column in content.columns:
        table.add_column(column, justify="right", no_wrap=True)
    for name, cells in content.rows:
        style = "bold" if name == tables.ALL_REQUESTS else ""
        table.add_row(Text(printable(name), style), *(Text(cell.text, _STYLES.get(cell.tone, "")) for cell in cells))
    console = Console(highlight=False)
    # A figure that is cut to fit is worse than a line that wraps.
    console.width = max(console.width, 110) if console.is_terminal else 400
    console.print(table)
    console.print()
