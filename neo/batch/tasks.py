"""What a worker does with a unit. The same functions run in this process, in a local worker and on a cluster."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache, partial
from typing import Generic, NamedTuple, TypeVar

import msgspec

from neo.batch.examples import bare_example, make_examples
from neo.batch.execution.pair_limits import Guard, PairFailed
from neo.batch.pairing.call_tree import SIDE_NAMES
from neo.batch.pairing.compare_id import Inspection, Inspector, Pair, find_trees
from neo.batch.pairing.match_calls import match_calls
from neo.batch.pairing.merge_segments import MOST_RECORDS, Group, Merge
from neo.batch.pairing.missing_records import Arrivals, doubt_of, warning_of
from neo.batch.plan import Span, Unit
from neo.batch.summary.accumulate import Fold
from neo.batch.summary.tables import SightingKey, Summary, sighting_key
from neo.delta import Example
from neo.difference import Difference
from neo.masking import MaskKey
from neo.mirror_id import made_at
from neo.record import SIDES, Record
from neo.routes import Routes, concrete_route
from neo.rules import Rules
from neo.storage import open_store

_SURVEYED_IDS = 500
# A new S3 client for each task would cost more than a small task does.
_open_store = lru_cache(maxsize=1)(open_store)

R = TypeVar("R")


@dataclass(frozen=True)
class Job:
    address: str
    rules: Rules
    key: MaskKey
    routes: Routes
    today: date
    span: Span
    has_control: bool

    def inspector(self) -> Inspector:
        return Inspector(self.rules, self.key, self.routes, self.today)

    def merge(self, unit: Unit) -> Merge:
        return Merge(_open_store(self.address), unit)


@dataclass(frozen=True)
class Task(Generic[R]):
    unit: Unit
    run: Callable[[Unit, Guard], R]


class Wanted(NamedTuple):
    id: str
    key: SightingKey | None
    """None asks for the latency of the pool's slowest pair."""
    pool: str


def survey(job: Job, unit: Unit, guard: Guard) -> Counter[tuple[str, str]]:
    """The routes of a minute's first requests: enough to know the busy ones before all pairs are counted by route."""
    inspector = job.inspector()
    counts: Counter[tuple[str, str]] = Counter()

    def routes_of(group: Group) -> list[tuple[str, str]]:
        bare = (inspector.masker.refresh(msgspec.structs.replace(record, response=None)) for record in group.records)
        return [(record.pool, job.routes.of(record.pool, concrete_route(record.request))) for record in bare]

    base_only = replace(unit, segments=tuple(segment for segment in unit.segments if segment.side == "BASE"))
    for group in itertools.islice(job.merge(base_only), _SURVEYED_IDS):
        try:
            counts.update(guard.run(group.id, partial(routes_of, group)))
        except PairFailed:
            continue  # It fails again in `summarise`, which counts it.
    return counts


def summarise(job: Job, unit: Unit, guard: Guard) -> Summary:
    fold, merge = Fold(job.rules.coverage, job.has_control), job.merge(unit)
    inspect = _inspection_in(job, unit, merge)
    for group in merge:
        if job.span.late_since <= made_at(group.id) < job.span.until:
            _add_id(fold, job.span, unit, group, partial(inspect, group), guard)
            fold.summary.bound(job.routes.known, slack=1.5)
    for key, (pool, cause) in merge.damaged.items():
        is_news = key not in unit.already_read or unit.minute.timestamp() + 60 > job.span.since
        if is_news and unit.share == 0:
            fold.summary.note_gap("damaged", f"a segment is damaged: {cause}", pool, key)
    fold.summary.bound(job.routes.known)
    return fold.summary


def collect_examples(job: Job, wanted: list[Wanted], unit: Unit, guard: Guard) -> dict[Wanted, Example]:
    merge = job.merge(unit)
    inspect = _inspection_in(job, unit, merge)
    by_id = {mirror_id: list(of_id) for mirror_id, of_id in itertools.groupby(wanted, key=lambda want: want.id)}
    examples: dict[Wanted, Example] = {}

    def collect(group: Group, wants: list[Wanted]) -> None:
        inspection = inspect(group)
        seen = {
            sighting_key(pair.base.record.pool, pair.route, observation): (pair, observation.difference)
            for pair in reversed(inspection.pairs)
            for observation in pair.observations
        }
        by_pair: defaultdict[Pair, dict[Wanted, Difference]] = defaultdict(dict)
        for want in wants:
            if want.key is None:
                pair = max((pair for pair in inspection.pairs if pair.base.record.pool == want.pool), key=_slowdown)
                examples[want] = bare_example(inspection, pair)
            elif want.key in seen:
                pair, difference = seen[want.key]
                by_pair[pair][want] = difference
        for pair, of_pair in by_pair.items():
            made = make_examples(inspection, pair, list(of_pair.values()), job.rules.compare)
            examples.update(zip(of_pair, made, strict=True))

    for group in merge:
        if wants := by_id.pop(group.id, None):
            try:
                guard.run(group.id, partial(collect, group, wants))
            except PairFailed:
                continue  # The finding stands, with one example fewer.
        if not by_id:
            break
    return examples


def _slowdown(pair: Pair) -> float:
    return (pair.new.record.duration_ms or 0) - (pair.base.record.duration_ms or 0)


def _inspection_in(job: Job, unit: Unit, merge: Merge) -> Callable[[Group], Inspection]:
    inspector, arrivals = job.inspector(), None
    pools = {segment.pool for segment in unit.segments} | {pool for pool, _ in unit.latest}
    if unit.minute.timestamp() + 60 > job.span.young and len(pools) > 1:
        arrivals = Arrivals(_open_store(job.address), unit.segments, unit.latest)

    def inspect(group: Group) -> Inspection:
        if group.overflows:
            raise PairFailed(f"the id has more than {MOST_RECORDS:,} records")
        records = group.records
        records[:] = map(inspector.masker.refresh, records)
        is_young = made_at(group.id) >= job.span.young
        return inspector.inspect(
            records, partial(doubt_of, unit.lossy, merge.damaged, arrivals if is_young else None, records)
        )

    return inspect


def _add_id(fold: Fold, span: Span, unit: Unit, group: Group, inspect: Callable[[], Inspection], guard: Guard) -> None:
    summary, made = fold.summary, made_at(group.id)
    interval, is_late = span.interval_of(made), made < span.since
    counted = _paired_records(group.records[: group.already_read]) if is_late else set()
    if is_late and group.already_read == len(group.records) and (counted or made < span.was_pending):
        return
    try:
        inspection = guard.run(group.id, inspect)
    except PairFailed as failure:
        pool = min(
            group.records, key=lambda record: (record.role != "entry", record.started_at.timestamp(), record.pool)
        ).pool
        if not counted:
            summary.counts.update([(pool, interval, "pairs"), (pool, interval, "uncompared")])
            summary.entries.update([(pool, "seen"), (pool, "pairs")])
            summary.note_gap("uncompared", str(failure), pool, group.id)
        return
    fold.add_deployments(group.records)
    pool = inspection.pool or min(record.pool for record in group.records)
    if inspection.pool and not is_late:
        summary.entries[pool, "seen"] += 1

    if not inspection.pairs:
        if made >= span.young:
            summary.counts[pool, interval, "pending"] += 1
        elif not (is_late and group.already_read and made < span.was_pending):
            summary.counts[pool, interval, "unpaired"] += 1
            summary.note_gap("unpaired", _why_unpaired(inspection), pool, inspection.lone_route or group.id)
        return
    pairs = [
        pair for pair in inspection.pairs if counted.isdisjoint(map(_identity, (pair.base.record, pair.new.record)))
    ]
    fold.add_pairs(inspection, pairs, interval)
    if counted:
        summary.note_gap("late", "a record arrived after an earlier delta had compared its request", pool, group.id)
    else:
        for surplus, cause in inspection.unsure_calls:
            cause = f"calls cannot be counted, since {cause}"
            summary.note_gap("unpaired", cause, surplus.pool, surplus.difference.path)
        for surplus in (one for pair in pairs for one in pair.surpluses if one.difference in pair.suspects):
            if warning := warning_of(surplus, unit.silent):
                summary.note_gap("unpaired", warning, surplus.pool, surplus.difference.path)
    for pair in pairs if is_late else ():
        summary.counts[pair.base.record.pool, interval, "late"] += 1
        summary.note_gap("late", "uploaded after its own window, and compared in this one", pair.base.record.pool, None)


def _paired_records(records: list[Record]) -> set[object]:
    """Those that a delta with only these records has counted in a pair."""
    trees = find_trees(records).trees if 0 < len(records) <= MOST_RECORDS else {}
    if "BASE" not in trees or "NEW" not in trees:
        return set()
    partners = match_calls(trees["BASE"], trees["NEW"]).partners
    return {_identity(node.record) for pair in partners.items() for node in pair}


def _identity(record: Record) -> object:
    return record.side, record.pool, record.exchange, record.started_at


def _why_unpaired(inspection: Inspection) -> str:
    if inspection.pool is None:
        return "only calls further down were stored, and no record of the entry"
    missing = [SIDE_NAMES[side] for side in SIDES[:2] if side not in inspection.trees]
    return f"no record of {' or '.join(missing)} was stored"
