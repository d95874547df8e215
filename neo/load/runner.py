"""A load test from start to end: the workers, a run for each host, and the results."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from neo.errors import NeoError
from neo.load.master.aggregate import result_of
from neo.load.master.coordinator import Master
from neo.load.master.processes import cpu_count
from neo.load.master.run import Run
from neo.load.output.page import write_results
from neo.load.output.terminal import live_progress, say
from neo.load.plan import Kit, Plan, Source
from neo.load.result import Result
from neo.load.thresholds import Threshold
from neo.text.formatting import count
from neo.text.quantities import Address


def conduct(
    plan: Plan,
    kit: Kit,
    *,
    source: Source | None,
    baseline: str | None,
    thresholds: Sequence[Threshold],
    folder: Path,
    workers: int | None,
    listen: Address | None,
    remote_workers: int,
) -> Result:
    notes: list[str] = []
    if source:
        from neo.load.traffic import sample_traffic  # Late: it brings in the store and the batch job.

        say(f"Reading the traffic in {source.store}", stderr=True)
        mirrored, notes = sample_traffic(source, plan.seed)
        plan = replace(plan, mirrored=mirrored)
        _warn(notes)
    _check_writable(folder)
    local = min(cpu_count() if workers is None else workers, plan.clients)
    master = Master(listen or Address("127.0.0.1", 0))
    if remote_workers:
        say(f"Waiting for {count(remote_workers, 'worker')} to join on port {master.address.port}", stderr=True)
    with master.gathered(kit, local, remote_workers):
        before = _run(master, replace(plan, host=baseline), "N at ") if baseline else None
        label = "N+1 at " if baseline else ""
        try:
            run = Run(plan, [], interrupted=True) if master.interrupted else _run(master, plan, label)
        except KeyboardInterrupt:
            if not before:
                raise
            run = Run(plan, [], interrupted=True)  # The baseline's figures are still worth having.
        result = result_of(run, before, thresholds, notes)
        write_results(result, folder)
    return result


def _run(master: Master, plan: Plan, label: str) -> Run:
    say(f"Preparing {count(plan.clients, 'client')} for {label}{plan.host}", stderr=True)
    _warn(master.prepare(plan))
    say(f"Running for {plan.duration:g} s; Ctrl-C ends the run early and still writes the results", stderr=True)
    with live_progress() as show:
        return master.run(plan, show)


def _warn(warnings: list[str]) -> None:
    """Before the run, while stopping it still saves time. The results say it again."""
    for warning in warnings:
        say(f"Warning: {warning}", "yellow", stderr=True)


def _check_writable(folder: Path) -> None:
    """Now, not after an hour's run."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise NeoError(f"cannot write the results to {folder}: {error.strerror}") from error
