"""From the workers' tallies to figures, warnings and a verdict."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import msgspec

from neo.load.failure import OUT_OF_FILES, OUT_OF_PORTS
from neo.load.master.run import Member, Run, warnings_of
from neo.load.result import Clients, Error, Figures, Measured, Moment, Phase, Result, Verdict, Worker, figures_of
from neo.load.stats import ENTRY_STEPS, Cause, Tally, Timings, timings_at
from neo.load.thresholds import Threshold

_STRAINED_SHARE = 0.2
"""Of the steady phase, or of the run without one."""
_LEAST_STRAINED_SECONDS = 1


def result_of(run: Run, baseline: Run | None, thresholds: Sequence[Threshold], notes: Sequence[str]) -> Result:
    measured, before = measure(run), measure(baseline) if baseline else None
    measured.warnings[:0] = notes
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
    del settings["host"], settings["mirrored"], settings["jwt_ratio_was_given"]
    return Result(
        **msgspec.structs.asdict(measured),
        verdict=verdict,
        reasons=broken + gaps,
        thresholds=checks,
        settings=settings,
        baseline=before,
    )


def measure(run: Run) -> Measured:
    tally, counts = run.tally, run.tally.clients
    phases, remaining = {}, run.seconds
    for phase, length in run.plan.phases.items():
        seconds, remaining = max(0, min(length, remaining)), remaining - length
        phases[phase] = Phase(
            seconds=round(seconds, 3),
            total=figures_of(tally.totals.get(phase, Timings()), seconds),
            operations=_operations(tally, seconds, phase),
            scenarios=_scenarios(tally, seconds, phase),
        )
    total = summed(tally.totals.values())
    workers = [_worker(member, run) for member in run.members]
    return Measured(
        host=run.plan.host,
        started_at=datetime.fromtimestamp(round(run.started_at), UTC),
        seconds=round(run.seconds, 3),
        interrupted=run.interrupted,
        clients=Clients(
            peak=max(tally.present.values(), default=0),
            started=counts.get("started", 0),
            by_token=counts.get("by_token", 0),
            by_password=counts.get("by_password", 0),
            with_errors=counts.get("with_errors", 0),
            error_share=counts.get("with_errors", 0) / counts.get("started", 1),
        ),
        total=figures_of(total, run.seconds),
        failures_outside_requests=total.count - total.timed,
        operations=_operations(tally, run.seconds),
        scenarios=_scenarios(tally, run.seconds),
        phases=phases,
        errors=errors_of(tally),
        warnings=_warnings(run, workers),
        gaps=_gaps(run),
        workers=workers,
        timeline=_timeline(run),
    )


def summed(parts: Iterable[Timings]) -> Timings:
    whole = Timings()
    for part in parts:
        whole.add(part)
    return whole


def errors_of(tally: Tally) -> list[Error]:
    """Mistakes first, then the most frequent. Each worker has its own first message for a line of a scenario."""
    errors: dict[Cause, Error] = {}
    for cause, count in tally.causes.items():
        key = msgspec.structs.replace(cause, cause="") if cause.place else cause
        first = Error(
            operation=cause.operation, cause=cause.cause, place=cause.place or None, mistake=cause.mistake, count=0
        )
        errors.setdefault(key, first).count += count
    return sorted(errors.values(), key=lambda error: (not error.mistake, -error.count, error.operation))


def _operations(tally: Tally, seconds: float, phase: str | None = None) -> dict[str, Figures]:
    requests = {name for kind, name, _ in tally.steps if kind == "request"}
    named = (
        (f"{name} (block)" if kind == "block" and name in requests else name, timings)
        for (kind, name, began_in), timings in tally.steps.items()
        if kind != "scenario" and phase in (None, began_in)
    )
    return _by_name(named, seconds)


def _scenarios(tally: Tally, seconds: float, phase: str | None = None) -> dict[str, Figures]:
    named = (
        (name, timings)
        for (kind, name, began_in), timings in tally.steps.items()
        if kind == "scenario" and phase in (None, began_in)
    )
    return _by_name(named, seconds)


def _by_name(named: Iterable[tuple[str, Timings]], seconds: float) -> dict[str, Figures]:
    table: dict[str, Timings] = {}
    for name, timings in named:
        timings_at(table, name).add(timings)
    order = [*(name for name in ENTRY_STEPS if name in table), *sorted(table.keys() - ENTRY_STEPS)]
    return {name: figures_of(table[name], seconds) for name in order}


def _timeline(run: Run) -> list[Moment]:
    """The last point is as long as what remains, or a run that ends within a moment would seem to collapse."""
    step, tally = run.plan.moment_seconds, run.tally
    if not (tally.present or tally.moments):
        return []
    end = max((member.report.effort.seconds for member in run.members), default=0) or run.seconds
    last = max(0, round(end / step) - 1)
    spans = [(tally.moments.get(moment, Timings()), float(step)) for moment in range(last)]
    spans.append((summed(timings for moment, timings in tally.moments.items() if moment >= last), end - last * step))
    return [
        Moment(second=moment * step, clients=tally.present.get(moment, 0), **msgspec.structs.asdict(figures_of(*span)))
        for moment, span in enumerate(spans)
    ]


def _worker(member: Member, run: Run) -> Worker:
    limit = _STRAINED_SHARE * min(run.plan.steady or run.seconds, run.seconds)
    return Worker(
        name=member.name,
        clients=len(range(run.members.index(member), run.plan.clients, len(run.members))),
        cpu_seconds=round(member.report.effort.cpu_seconds, 3),
        memory_mb=round(member.report.effort.memory_mb, 1),
        bottleneck=member.report.effort.strained_seconds >= max(limit, _LEAST_STRAINED_SECONDS),
    )


def _warnings(run: Run, workers: list[Worker]) -> list[str]:
    warnings = warnings_of(run.members)
    if strained := sum(worker.bottleneck for worker in workers):
        warnings.append(
            f"The generator was the bottleneck: {strained} of {len(workers)} workers ran out of CPU or were held up, "
            "so latencies read high and the load fell short. Add workers or machines, or use fewer clients."
        )
    causes = {cause.cause for cause in run.tally.causes}
    for cause, way_out in ((OUT_OF_FILES, "Raise `ulimit -n`"), (OUT_OF_PORTS, "Add machines, or reconnect less")):
        if cause in causes:
            warnings.append(f"The generator was the bottleneck: {cause.replace('the generator', 'it')}. {way_out}.")
    return warnings


def _gaps(run: Run) -> list[str]:
    gaps = [f"The run lost {member.name} and its clients." for member in run.members if member.lost]
    if run.interrupted:
        gaps.append(f"The run was interrupted after {run.seconds:.0f} of {run.plan.duration:g} seconds.")
    if stuck := sum(member.report.stuck for member in run.members):
        gaps.append(f"{stuck:,} of the clients had to be ended, because a scenario did not return.")
    if mistake := next((error for error in errors_of(run.tally) if error.mistake), None):
        gaps.append(f"A scenario has a mistake, at {mistake.place}: {mistake.cause}")
    if not run.tally.clients.get("with_success"):
        gaps.append("No step of a scenario succeeded.")
    return gaps
