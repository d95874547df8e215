"""One comparison from end to end: plan, survey the routes, summarise, judge, and fetch the examples."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from neo.batch.execution.executor import Crew, hire
from neo.batch.judging.build_delta import judge, use_cases
from neo.batch.plan import Unit, make_plan, split
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import Summary
from neo.batch.tasks import Job, Task, Wanted, collect_examples, summarise, survey
from neo.batch.window import WindowChoice
from neo.delta import Delta, Example, UseCase
from neo.masking import MaskKey
from neo.mirror_id import minute_of
from neo.record import Request
from neo.routes import Routes
from neo.rules import Rules
from neo.storage import open_store

_SURVEYED_MINUTES = 4
_NO_RULES = Rules()


@dataclass(frozen=True)
class Outcome:
    delta: Delta
    use_cases: list[UseCase]
    """Those of the entry pools, the most frequent first."""
    route_of: Callable[[str, Request], str]
    """The route that a request to a pool has, or would have, in the delta."""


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
) -> Outcome:
    """Uses a worker for each core unless told otherwise. With 0 it stays in this process, unguarded against crashes."""
    now = now or datetime.now(UTC)
    store = open_store(address)
    store.check()
    plan = make_plan(store, choice, now)
    has_control = any(segment.side == "CONTROL" for unit in plan.units for segment in unit.segments)
    declared = rules.routes.declared
    job = Job(
        store.address, rules, MaskKey.from_secret(secret), Routes(declared, {}), now.date(), plan.span, has_control
    )
    with hire(workers, scheduler) as crew:
        job = replace(job, routes=Routes(declared, _survey(crew, job, plan.units)))
        summary = _summarise(crew, job, plan.units, on_progress)
        routes = RouteTable(declared, job.routes, summary.routes)
        delta = judge(summary, routes, plan, job, partial(_fetch_examples, crew, job, plan.units))
    return Outcome(delta, use_cases(summary, routes), routes.route_of)


def _survey(crew: Crew, job: Job, units: list[Unit]) -> Counter[tuple[str, str]]:
    chosen = {len(units) * step // _SURVEYED_MINUTES for step in range(_SURVEYED_MINUTES)} if units else set()
    return sum((counts for _, counts in crew.run([Task(units[at], partial(survey, job)) for at in chosen])), Counter())


def _summarise(crew: Crew, job: Job, units: list[Unit], on_progress: Callable[[int, int], None] | None) -> Summary:
    tasks = [Task(unit, partial(summarise, job)) for unit in split(units, crew.size)]
    whole = Summary()
    if on_progress:
        on_progress(0, len(tasks))
    for done, (_, part) in enumerate(crew.run(tasks), 1):
        whole.merge(part)
        whole.bound(job.routes.known, slack=1.5)
        if on_progress:
            on_progress(done, len(tasks))
    whole.bound(job.routes.known)
    return whole


def _fetch_examples(crew: Crew, job: Job, units: list[Unit], wanted: set[Wanted]) -> dict[Wanted, Example]:
    """A second look at a few ids, which keeps bodies and contexts out of the summaries."""
    by_minute: defaultdict[datetime, list[Wanted]] = defaultdict(list)
    for want in sorted(wanted, key=lambda want: want.id):
        by_minute[minute_of(want.id)].append(want)
    tasks = [
        Task(unit, partial(collect_examples, job, by_minute[unit.minute])) for unit in units if unit.minute in by_minute
    ]
    return {want: example for _, examples in crew.run(tasks) for want, example in examples.items()}
