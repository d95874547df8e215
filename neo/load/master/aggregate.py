"""Turns the statistics of a run into its result: figures, warnings and a verdict."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import msgspec

from neo.load.failure import OUT_OF_FILES, OUT_OF_PORTS
from neo.load.master.run import Run, WorkerState, worker_warnings
from neo.load.result import (
    Clients,
    Error,
    Figures,
    HostResult,
    Phase,
    Result,
    TimelinePoint,
    Verdict,
    Worker,
    compute_figures,
)
from neo.load.stats import BUILT_IN_OPERATIONS, Cause, Stats, Timings, get_or_add_timings
from neo.load.thresholds import Threshold

_OVERLOADED_SHARE = 0.2
"""A worker is a bottleneck if it is overloaded for this share of the steady phase (or of the run, if it has none)."""
_MIN_OVERLOADED_SECONDS = 1


def build_result(run: Run, baseline: Run | None, thresholds: Sequence[Threshold], warnings: Sequence[str]) -> Result:
    measured, before = measure(run), measure(baseline) if baseline else None
    measured.warnings[:0] = warnings
    checks = [threshold.check(measured, before) for threshold in thresholds]
    broken = [f"{check.rule}: it was {check.measured}." for check in checks if check.broken]
    gaps = [*measured.gaps, *(f"On the baseline: {gap}" for gap in (before.gaps if before else ()))]
    gaps += [
        f"{check.rule}: {threshold.why_unmeasured(measured)}"
        for threshold, check in zip(thresholds, checks, strict=True)
        if check.measured is None
    ]
    verdict: Verdict = "issues" if broken else "inconclusive" if gaps else "pass"
    settings = msgspec.structs.asdict(run.plan)
    del settings["host"], settings["mirrored"], settings["file_request_count"], settings["jwt_ratio_was_given"]
    return Result(
        **msgspec.structs.asdict(measured),
        verdict=verdict,
        reasons=broken + gaps,
        thresholds=checks,
        settings=settings,
        baseline=before,
    )


def measure(run: Run) -> HostResult:
    stats, counts = run.stats, run.stats.clients
    phases, remaining = {}, run.seconds
    for phase, length in run.plan.phases.items():
        seconds, remaining = max(0, min(length, remaining)), remaining - length
        phases[phase] = Phase(
            seconds=round(seconds, 3),
            total=compute_figures(stats.totals.get(phase, Timings()), seconds),
            operations=_operations(stats, seconds, phase),
            scenarios=_scenarios(stats, seconds, phase),
        )
    total = merge_timings(stats.totals.values())
    worker_results = [_worker_result(worker, run) for worker in run.workers]
    return HostResult(
        host=run.plan.host,
        started_at=datetime.fromtimestamp(round(run.started_at), UTC),
        seconds=round(run.seconds, 3),
        interrupted=run.interrupted,
        clients=Clients(
            peak=max(stats.active_clients.values(), default=0),
            started=counts.get("started", 0),
            by_token=counts.get("by_token", 0),
            by_password=counts.get("by_password", 0),
            with_errors=counts.get("with_errors", 0),
            error_share=counts.get("with_errors", 0) / counts.get("started", 1),
        ),
        total=compute_figures(total, run.seconds),
        failures_outside_requests=total.count - total.timed,
        operations=_operations(stats, run.seconds),
        scenarios=_scenarios(stats, run.seconds),
        phases=phases,
        errors=list_errors(stats),
        warnings=_warnings(run, worker_results),
        gaps=_gaps(run),
        workers=worker_results,
        timeline=_timeline(run),
    )


def merge_timings(parts: Iterable[Timings]) -> Timings:
    total = Timings()
    for part in parts:
        total.merge(part)
    return total


def list_errors(stats: Stats) -> list[Error]:
    """List mistakes first, then by count. Errors of one scenario line are merged, as workers' messages may differ."""
    errors: dict[Cause, Error] = {}
    for cause, count in stats.causes.items():
        key = msgspec.structs.replace(cause, cause="") if cause.place else cause
        first = Error(
            operation=cause.operation, cause=cause.cause, place=cause.place or None, mistake=cause.mistake, count=0
        )
        errors.setdefault(key, first).count += count
    return sorted(errors.values(), key=lambda error: (not error.mistake, -error.count, error.operation))


def _operations(stats: Stats, seconds: float, phase: str | None = None) -> dict[str, Figures]:
    requests = {name for kind, name, _ in stats.steps if kind == "request"}
    named = (
        (f"{name} (block)" if kind == "block" and name in requests else name, timings)
        for (kind, name, began_in), timings in stats.steps.items()
        if kind != "scenario" and phase in (None, began_in)
    )
    return _by_name(named, seconds)


def _scenarios(stats: Stats, seconds: float, phase: str | None = None) -> dict[str, Figures]:
    named = (
        (name, timings)
        for (kind, name, began_in), timings in stats.steps.items()
        if kind == "scenario" and phase in (None, began_in)
    )
    return _by_name(named, seconds)


def _by_name(named: Iterable[tuple[str, Timings]], seconds: float) -> dict[str, Figures]:
    table: dict[str, Timings] = {}
    for name, timings in named:
        get_or_add_timings(table, name).merge(timings)
    order = [*(name for name in BUILT_IN_OPERATIONS if name in table), *sorted(table.keys() - BUILT_IN_OPERATIONS)]
    return {name: compute_figures(table[name], seconds) for name in order}


def _timeline(run: Run) -> list[TimelinePoint]:
    """The last point covers all the remaining time. Otherwise a partial interval would look like a drop in load."""
    step, stats = run.plan.interval_seconds, run.stats
    if not (stats.active_clients or stats.intervals):
        return []
    end = max((worker.report.usage.seconds for worker in run.workers), default=0) or run.seconds
    last = max(0, round(end / step) - 1)
    spans = [(stats.intervals.get(interval, Timings()), float(step)) for interval in range(last)]
    rest = merge_timings(timings for interval, timings in stats.intervals.items() if interval >= last)
    spans.append((rest, end - last * step))
    return [
        TimelinePoint(
            second=interval * step,
            clients=stats.active_clients.get(interval, 0),
            **msgspec.structs.asdict(compute_figures(*span)),
        )
        for interval, span in enumerate(spans)
    ]


def _worker_result(worker: WorkerState, run: Run) -> Worker:
    limit = _OVERLOADED_SHARE * min(run.plan.steady or run.seconds, run.seconds)
    return Worker(
        name=worker.name,
        clients=len(range(run.workers.index(worker), run.plan.clients, len(run.workers))),
        cpu_seconds=round(worker.report.usage.cpu_seconds, 3),
        memory_mb=round(worker.report.usage.memory_mb, 1),
        bottleneck=worker.report.usage.overloaded_seconds >= max(limit, _MIN_OVERLOADED_SECONDS),
    )


def _warnings(run: Run, workers: list[Worker]) -> list[str]:
    warnings = worker_warnings(run.workers)
    if overloaded := sum(worker.bottleneck for worker in workers):
        warnings.append(
            f"The generator was the bottleneck: {overloaded} of {len(workers)} workers ran out of CPU or were held up, "
            "so latencies read high and the load fell short. Add workers or machines, or use fewer clients."
        )
    causes = {cause.cause for cause in run.stats.causes}
    for cause, remedy in ((OUT_OF_FILES, "Raise `ulimit -n`"), (OUT_OF_PORTS, "Add machines, or reconnect less")):
        if cause in causes:
            warnings.append(f"The generator was the bottleneck: {cause.replace('the generator', 'it')}. {remedy}.")
    return warnings


def _gaps(run: Run) -> list[str]:
    gaps = [f"The run lost {worker.name} and its clients." for worker in run.workers if worker.lost]
    if run.interrupted:
        gaps.append(f"The run was interrupted after {run.seconds:.0f} of {run.plan.duration:g} seconds.")
    if stuck := sum(worker.report.stuck_clients for worker in run.workers):
        gaps.append(f"{stuck:,} of the clients had to be ended, because a scenario did not return.")
    if expired := run.stats.clients.get("token_expired"):
        gaps.append(
            f"{expired:,} of the clients had to stop, because their tokens expired. "
            "Give their accounts a password, so that the tokens can be renewed."
        )
    if mistake := next((error for error in list_errors(run.stats) if error.mistake), None):
        gaps.append(f"A scenario has a mistake, at {mistake.place}: {mistake.cause}")
    if not run.stats.clients.get("with_success"):
        gaps.append("No step of a scenario succeeded.")
    return gaps
