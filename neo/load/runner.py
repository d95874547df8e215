"""Runs a whole load test: starts the workers, runs the plan against each host, and writes the results."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from neo.errors import NeoError
from neo.load.master.aggregate import build_result
from neo.load.master.coordinator import Master
from neo.load.master.processes import cpu_count, join
from neo.load.master.run import Run
from neo.load.output.page import write_results
from neo.load.output.terminal import live_progress, print_line
from neo.load.plan import Plan, TrafficSource
from neo.load.result import Result
from neo.load.thresholds import Threshold
from neo.load.worker_config import LoadRequest, WorkerConfig
from neo.text.addresses import Address
from neo.text.formatting import count


def run_load_test(
    plan: Plan,
    config: WorkerConfig,
    *,
    source: TrafficSource | None,
    base_url: str | None,
    thresholds: Sequence[Threshold],
    folder: Path,
    workers: int | None,
    listen: Address | None,
    remote_workers: int,
) -> Result:
    warnings: list[str] = []
    if source:
        requests, warnings = _read_traffic(source, plan.seed)
        if source.is_file:
            plan, config = replace(plan, file_request_count=len(requests)), replace(config, file_requests=requests)
        else:
            plan = replace(plan, mirrored=requests)
    _check_writable(folder)
    local_workers = min(cpu_count() if workers is None else workers, plan.clients)
    master = Master(listen or Address("127.0.0.1", 0))
    if remote_workers:
        print_line(f"Waiting for {count(remote_workers, 'worker')} to join on port {master.address.port}", stderr=True)
    with master.start_workers(config, local_workers, remote_workers):
        base_run = _prepare_and_run(master, replace(plan, host=base_url), "N at ") if base_url else None
        label = "N+1 at " if base_url else ""
        try:
            run = Run(plan, [], interrupted=True) if master.interrupted else _prepare_and_run(master, plan, label)
        except KeyboardInterrupt:
            if not base_run:
                raise
            run = Run(plan, [], interrupted=True)  # The baseline's figures are still written.
        result = build_result(run, base_run, thresholds, warnings)
        write_results(result, folder)
    return result


def join_load_test(
    master: Address, config: WorkerConfig, *, file: TrafficSource | None, seed: int, workers: int | None
) -> None:
    if file:
        config = replace(config, file_requests=_read_traffic(file, seed)[0])
    join(master, config, workers)


def _read_traffic(source: TrafficSource, seed: int) -> tuple[list[LoadRequest], list[str]]:
    from neo.load.traffic import sample_traffic  # Only --from needs the storage package.

    print_line(f"Reading the traffic in {source.store}", stderr=True)
    requests, warnings = sample_traffic(source, seed)
    _warn(warnings)
    return requests, warnings


def _prepare_and_run(master: Master, plan: Plan, label: str) -> Run:
    print_line(f"Preparing {count(plan.clients, 'client')} for {label}{plan.host}", stderr=True)
    _warn(master.prepare(plan))
    print_line(f"Running for {plan.duration:g} s; Ctrl-C ends the run early and still writes the results", stderr=True)
    with live_progress() as show:
        return master.run(plan, show)


def _warn(warnings: list[str]) -> None:
    """Warn before the run, when the user can still save time by stopping it. The results repeat the warnings."""
    for warning in warnings:
        print_line(f"Warning: {warning}", "yellow", stderr=True)


def _check_writable(folder: Path) -> None:
    """Fail before the run, so that a long run does not lose its results."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise NeoError(f"cannot write the results to {folder}: {error.strerror}") from error
