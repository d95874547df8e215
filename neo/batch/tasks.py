"""The three things that a worker does with a unit: survey its routes, summarise it, and read examples from it.

The same functions run in this process, in a local worker and on a cluster.
"""

import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import msgspec

from neo.batch.count_ids import count_id
from neo.batch.examples import make_examples
from neo.batch.execution.pair_limits import Guard, PairFailed
from neo.batch.job import Job
from neo.batch.judging.choose_examples import ExampleRequest
from neo.batch.merge_segments import MAX_RECORDS_PER_ID, IdRecords, SegmentMerge
from neo.batch.pairing.compare_id import IdComparer, IdComparison
from neo.batch.pairing.divergence import divergences_before
from neo.batch.pairing.missing_records import UploadProgress, why_records_may_be_missing
from neo.batch.pairing.sandbox.made_calls import is_call_record
from neo.batch.plan import WorkUnit
from neo.batch.summary.accumulate import SummaryBuilder
from neo.batch.summary.tables import Summary
from neo.delta import Example
from neo.mirror_id import made_at
from neo.record import Record, Request
from neo.routes import concrete_route

_SURVEYED_IDS = 500


def survey_unit(job: Job, unit: WorkUnit, guard: Guard) -> Counter[tuple[str, str]]:
    """Counts the first requests of a minute by pool and route."""
    masker = job.make_comparer().masker
    counts: Counter[tuple[str, str]] = Counter()

    def routes_of(group: IdRecords) -> list[tuple[str, str]]:
        requests = (record for record in group.records if not is_call_record(record))
        bare = (masker.refresh(msgspec.structs.replace(record, response=None)) for record in requests)
        return [(record.pool, job.routes.name_of(record.pool, concrete_route(record.request))) for record in bare]

    base_only = replace(unit, segments=tuple(segment for segment in unit.segments if segment.side == "BASE"))
    for group in itertools.islice(SegmentMerge(job.open_store(), base_only), _SURVEYED_IDS):
        try:
            counts.update(guard.run(group.id, partial(routes_of, group)))
        except PairFailed:
            continue  # The id fails again in `summarise_unit`, which counts it.
    return counts


def summarise_unit(job: Job, unit: WorkUnit, guard: Guard) -> Summary:
    builder, merge = SummaryBuilder(job.rules.coverage, job.has_control), SegmentMerge(job.open_store(), unit)
    summary, comparer = builder.summary, job.make_comparer()
    compare, route_of = _make_compare_function(job, comparer, unit, merge), partial(_route_of, comparer)
    for group in merge:
        if job.times.late_since <= made_at(group.id) < job.times.until:
            guarded = partial(guard.run, group.id, partial(compare, group))
            count_id(
                builder, job.times, unit, group, guarded, route_of, divergences_before(group.records, job.divergences)
            )
            summary.trim(job.routes.known, slack=1.5)
    for key, (pool, cause) in merge.damaged.items():
        was_reported = key in unit.already_read and unit.minute.timestamp() + 60 <= job.times.since
        if not was_reported and unit.shard == 0:
            summary.add_blind_spot("damaged", f"a segment is damaged: {cause}", pool, key)
    summary.trim(job.routes.known)
    return summary


def read_unit_examples(
    job: Job, requests: list[ExampleRequest], unit: WorkUnit, guard: Guard
) -> dict[ExampleRequest, Example]:
    """Compares the requested ids again and makes their examples. `requests` must be sorted by id."""
    merge = SegmentMerge(job.open_store(), unit)
    compare = _make_compare_function(job, job.make_comparer(), unit, merge)
    by_id = {key: list(found) for key, found in itertools.groupby(requests, key=lambda request: request.id)}
    examples: dict[ExampleRequest, Example] = {}

    def add_examples(group: IdRecords, id_requests: list[ExampleRequest]) -> None:
        examples.update(make_examples(compare(group), id_requests, job.rules.compare))

    for group in merge:
        if id_requests := by_id.pop(group.id, None):
            try:
                guard.run(group.id, partial(add_examples, group, id_requests))
            except PairFailed:
                continue  # The finding is still reported, with one example fewer.
        if not by_id:
            break
    return examples


def _route_of(comparer: IdComparer, record: Record) -> str:
    """It runs outside the guard, also for an id that failed there, so it masks no body again."""
    head = Request(method=record.request.method, url=record.request.url)
    masked = comparer.masker.refresh(msgspec.structs.replace(record, request=head, response=None)).request
    return comparer.routes.name_of(record.pool, concrete_route(msgspec.structs.replace(record.request, url=masked.url)))


def _make_compare_function(
    job: Job, comparer: IdComparer, unit: WorkUnit, merge: SegmentMerge
) -> Callable[[IdRecords], IdComparison]:
    uploads = None
    pools = {segment.pool for segment in unit.segments} | {pool for pool, _ in unit.nothing_later}
    if unit.minute.timestamp() + 60 > job.times.pending_since and len(pools) > 1:
        uploads = UploadProgress(job.open_store(), unit.segments, unit.nothing_later)

    def compare(group: IdRecords) -> IdComparison:
        if group.is_too_large:
            raise PairFailed(f"the id has more than {MAX_RECORDS_PER_ID:,} records")
        records = group.records
        records[:] = map(comparer.masker.refresh, records)
        is_recent = made_at(group.id) >= job.times.pending_since
        why_missing = partial(
            why_records_may_be_missing, unit.lossy, merge.damaged, uploads if is_recent else None, records
        )
        return comparer.compare(records, why_missing, job.mapped_ids)

    return compare
