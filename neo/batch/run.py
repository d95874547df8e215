"""Runs one comparison from end to end. `compare_store` lists the steps."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from neo.batch.execution.executor import Executor, open_executor
from neo.batch.execution.task import Task
from neo.batch.job import Job
from neo.batch.judging.build_delta import build_delta, list_use_cases
from neo.batch.judging.choose_examples import ExampleRequest
from neo.batch.judging.diverged_visits import inherited_divergences, settle_divergences, with_divergences
from neo.batch.judging.judge import judge
from neo.batch.plan import WorkUnit, make_plan, split_units
from neo.batch.report_facts import with_report_facts
from neo.batch.summary.dropped_copies import add_dropped_copies
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import Summary
from neo.batch.tasks import read_unit_examples, summarise_unit, survey_unit
from neo.batch.window import WindowChoice
from neo.delta import Delta, Example, UseCase
from neo.masking import Masker
from neo.mirror_id import minute_of
from neo.record import Request
from neo.routes import Routes
from neo.rules import Rules
from neo.secret import MaskKey
from neo.storage import open_store, read_places

_SURVEYED_MINUTES = 4
_NO_RULES = Rules()


@dataclass(frozen=True)
class CompareResult:
    delta: Delta
    use_cases: list[UseCase]
    """The use cases of the entry pools. The most frequent comes first."""
    route_of: Callable[[str, Request], str]
    """Returns the route that a request to a pool has, or would have, in the delta."""
    gaps: Sequence[str] = ()
    """The reasons of the delta that say that too little was compared."""


def compare_store(
    address: str,
    choice: WindowChoice,
    rules: Rules = _NO_RULES,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    secret: bytes | None = None,
    now: datetime | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> CompareResult:
    """Uses a worker for each core by default. With `workers=0` it runs in this process, which a pair can crash."""
    now = now or datetime.now(UTC)
    store = open_store(address)
    store.check()
    plan = make_plan(store, choice, now)
    has_control = any(segment.side == "CONTROL" for unit in plan.units for segment in unit.segments)
    declared, key = rules.routes.declared, MaskKey.from_secret(secret)
    places = frozenset(read_places(store))
    masker = Masker(rules.mask, key, places)
    job = Job(store.address, rules, key, Routes(declared, {}), now.date(), plan.times, has_control, places)
    with open_executor(workers, scheduler) as executor:
        inherited = inherited_divergences(plan.previous)
        job = replace(job, routes=_survey_routes(executor, job, plan.units), divergences=inherited)
        summary = _summarise(executor, job, plan.units, on_progress)
        diverged = settle_divergences(summary, job.routes, declared, inherited)
        mapped_ids = {key: text for key, text in summary.mapped_ids.items() if key in summary.unknown_ids}
        if diverged or mapped_ids:
            # A visit's steps lie in many units, so only a second pass knows what its other steps have shown.
            job = replace(job, divergences=inherited | diverged, mapped_ids=mapped_ids)
            del summary  # It would otherwise stay in memory beside the next one.
            summary = _summarise(executor, job, plan.units, on_progress)
        plan = replace(plan, ledger=with_divergences(plan.ledger, diverged))
        add_dropped_copies(summary, plan, job.routes, masker)
        routes = RouteTable(declared, job.routes, summary.routes)
        judgement = judge(summary, routes, plan, rules, job.today, masker.name_with_places)
        examples = _read_examples(executor, job, plan.units, judgement.all_example_requests())
    delta = build_delta(summary, routes, plan, judgement, examples)
    delta = with_report_facts(delta, summary, plan.previous, rules, job.today)
    return CompareResult(delta, list_use_cases(summary, routes), routes.route_of, judgement.gaps)


def _survey_routes(executor: Executor, job: Job, units: list[WorkUnit]) -> Routes:
    """Samples a few minutes, so that the busy routes are known before all pairs are counted by route."""
    chosen = {len(units) * step // _SURVEYED_MINUTES for step in range(_SURVEYED_MINUTES)} if units else set()
    tasks = [Task(units[index], partial(survey_unit, job)) for index in chosen]
    return Routes(job.rules.routes.declared, sum(executor.run(tasks), Counter()))


def _summarise(
    executor: Executor, job: Job, units: list[WorkUnit], on_progress: Callable[[int, int], None] | None
) -> Summary:
    """Compares every pair, and merges the summaries of all units."""
    tasks = [Task(unit, partial(summarise_unit, job)) for unit in split_units(units, executor.size)]
    summary = Summary()
    if on_progress:
        on_progress(0, len(tasks))
    for done, part in enumerate(executor.run(tasks), 1):
        summary.merge(part)
        summary.trim(job.routes.known, slack=1.5)
        if on_progress:
            on_progress(done, len(tasks))
    summary.trim(job.routes.known)
    return summary


def _read_examples(
    executor: Executor, job: Job, units: list[WorkUnit], requests: set[ExampleRequest]
) -> dict[ExampleRequest, Example]:
    """Reads and compares a few ids a second time. This keeps bodies and excerpts out of the summaries."""
    by_minute: defaultdict[datetime, list[ExampleRequest]] = defaultdict(list)
    for request in sorted(requests, key=lambda request: request.id):
        by_minute[minute_of(request.id)].append(request)
    tasks = [
        Task(unit, partial(read_unit_examples, job, by_minute[unit.minute]))
        for unit in units
        if unit.minute in by_minute
    ]
    return {request: example for examples in executor.run(tasks) for request, example in examples.items()}
