"""Counts one mirror id in a summary: as pairs, or as late, pending, unpaired or uncompared.

A run with `--after` reads an earlier minute again if a segment of it was uploaded late. Over all such runs, each pair
and each unpaired id is counted exactly once.
"""

from collections.abc import Callable, Sequence

from neo.batch.execution.pair_limits import PairFailed
from neo.batch.merge_segments import MAX_RECORDS_PER_ID, IdRecords
from neo.batch.pairing.compare_id import IdComparison, Pair, find_trees
from neo.batch.pairing.divergence import Divergence, Reach, is_left_uncompared
from neo.batch.pairing.mapped_calls import mapped_ids_of
from neo.batch.pairing.match_calls import match_calls
from neo.batch.pairing.missing_records import silent_recorder_warning
from neo.batch.pairing.sandbox.compare_calls import why_uncompared, will_recur
from neo.batch.pairing.sandbox.made_calls import is_call_record
from neo.batch.plan import WindowTimes, WorkUnit
from neo.batch.summary.accumulate import SummaryBuilder
from neo.batch.summary.tables import Summary
from neo.mirror_id import made_at
from neo.record import SIDES, UNFOLLOWED, Record
from neo.text.formatting import SIDE_NAMES
from neo.visits import is_write

RouteOf = Callable[[Record], str]

_LOST_ANSWER = "a recorder's stub had not kept what N got for a call, so it answered with an error"
_AFTER_DIVERGENCE = (
    "N+1 had gone another way earlier in the visit, by a difference that is accepted, chance, or in an earlier delta"
)
_LAG_REMEDY = (
    "Lower MIRROR_PERCENTAGE, speed up N+1 or exclude slow routes. "
    "Then refresh N+1's database, since other visits may see data that differs."
)
_REMEDIES = {
    "began_before": "These end as older sessions do. If they stay, send each visitor to one entry.",
    "lost_copy": "Check that MIRROR_METHODS and the [mirror] rules allow every write, and that N+1 keeps up.",
    "served_elsewhere": "Send each visitor to one entry, from their first request.",
    "ambiguous": "If a cookie or header is no session, name it in [visits] ignore.",
    "out_of_order": _LAG_REMEDY,
    "too_late": _LAG_REMEDY,
}


def count_id(
    builder: SummaryBuilder,
    times: WindowTimes,
    unit: WorkUnit,
    group: IdRecords,
    compare: Callable[[], IdComparison],
    route_of: RouteOf,
    earlier: Sequence[Divergence] = (),
) -> None:
    """`compare` is called only if the previous delta has left something of this id to count.

    `earlier` are the divergences of the id's visit before this step.
    """
    summary, made = builder.summary, made_at(group.id)
    if any(record.left_out for record in group.records):
        return
    interval, is_late = times.interval_of(made), made < times.since
    paired_before = _paired_records(group.records[: group.already_read]) if is_late else set()
    was_settled = is_late and group.already_read > 0 and made < times.was_pending_since
    has_new_records = group.already_read < len(group.records)
    if (paired_before or was_settled) and not has_new_records:
        return
    if marked := [index for index, record in enumerate(group.records) if record.unfollowed or why_uncompared(record)]:
        if not (paired_before or was_settled or (is_late and marked[0] < group.already_read)):
            _count_given_up(summary, group, interval, group.records[marked[0]], route_of)
        return
    if lost := [index for index, record in enumerate(group.records) if record.stubbed == "lost"]:
        if not (paired_before or was_settled or (is_late and lost[0] < group.already_read)):
            _count_lost_answer(summary, group, interval, route_of)
        return
    try:
        comparison = compare()
    except PairFailed as error:
        if not paired_before:
            _count_uncompared(summary, group, interval, str(error), route_of)
        return
    builder.add_deployments(group.records)
    # Any later page may show an id that a call issued, so the second pass needs all of those.
    summary.unknown_ids.update(dict.fromkeys([*comparison.unknown_ids, *comparison.issued_ids]))
    summary.mapped_ids.update(comparison.issued_ids)
    for record in group.records:
        summary.mapped_ids.update(mapped_ids_of(record))
    if comparison.pairs and is_left_uncompared(comparison, earlier):
        if not paired_before:
            _count_uncompared(summary, group, interval, _AFTER_DIVERGENCE, route_of, comparison.pairs[0].route)
        return
    if comparison.pool is None and any(map(is_call_record, group.records)):
        return  # These are no requests. The loss of the entry's records is counted in the entry's pool.
    pool = comparison.pool or min(record.pool for record in group.records)
    if comparison.pool and not is_late:
        summary.entries[pool, "seen"] += 1

    if not comparison.pairs:
        if made >= times.pending_since:
            summary.counts[pool, interval, "pending"] += 1
        elif was_settled:  # An earlier delta has counted the id as unpaired.
            return
        else:
            summary.counts[pool, interval, "unpaired"] += 1
            summary.add_blind_spot(
                "unpaired", _why_unpaired(comparison, group), pool, comparison.unpaired_route or group.id
            )
        first = min((record for record in group.records if record.pool == pool), key=_entry_first)
        summary.route_counts(pool, comparison.unpaired_route or route_of(first)).unpaired += 1
        return
    pairs = [
        pair
        for pair in comparison.pairs
        if paired_before.isdisjoint(map(_identity, (pair.base.record, pair.new.record)))
    ]
    builder.add_pairs(comparison, pairs, interval, earlier)
    if paired_before:
        cause = "a record arrived after an earlier delta had compared its request"
        summary.add_blind_spot("late", cause, pool, group.id)
    else:
        _count_missing_calls(summary, unit, comparison, pairs, route_of)
    for pair in pairs if is_late else ():
        cause = "uploaded after its own window, and compared in this one"
        summary.counts[pair.base.record.pool, interval, "late"] += 1
        summary.add_blind_spot("late", cause, pair.base.record.pool, None)


def _count_given_up(summary: Summary, group: IdRecords, interval: int, record: Record, route_of: RouteOf) -> None:
    reason = record.unfollowed or ""
    unfollowed = f"the visit could not be followed: {UNFOLLOWED.get(reason, reason)}. {_REMEDIES.get(reason, '')}"
    cause = why_uncompared(record) or unfollowed.strip()
    _count_uncompared(summary, group, interval, cause, route_of, route_of(record))
    summary.entries[record.pool, "began_before"] += reason == "began_before"


def _count_lost_answer(summary: Summary, group: IdRecords, interval: int, route_of: RouteOf) -> None:
    entry = min(group.records, key=_entry_first)
    _count_uncompared(summary, group, interval, _LOST_ANSWER, route_of, route_of(entry))
    if entry.visit and entry.step is not None:
        writes = is_write(entry.request.method, entry.request.body or "")
        summary.lost_answers[entry.visit, entry.step] = Reach.ALL if writes else Reach.STATUSES


def _count_uncompared(
    summary: Summary, group: IdRecords, interval: int, cause: str, route_of: RouteOf, where: str | None = None
) -> None:
    entry = min(group.records, key=_entry_first)
    summary.counts.update([(entry.pool, interval, "pairs"), (entry.pool, interval, "uncompared")])
    summary.entries.update([(entry.pool, "seen"), (entry.pool, "pairs")])
    summary.add_blind_spot("uncompared", cause, entry.pool, where or group.id)
    route = summary.route_counts(entry.pool, route_of(entry))
    route.pairs += 1
    route.pair_statuses["uncompared"] += 1
    route.recurring += will_recur(cause)


def _entry_first(record: Record) -> tuple[object, ...]:
    return record.role != "entry", record.started_at.timestamp(), record.pool, record.request.url


def _count_missing_calls(
    summary: Summary, unit: WorkUnit, comparison: IdComparison, pairs: list[Pair], route_of: RouteOf
) -> None:
    for calls, cause in comparison.uncertain_calls:
        summary.add_blind_spot("unpaired", f"calls cannot be counted, since {cause}", calls.pool, calls.difference.path)
        for node in calls.unmatched:
            summary.route_counts(calls.pool, route_of(node.record)).unpaired += 1
    for pair in pairs:
        for calls in pair.unmatched_calls:
            if calls.difference in pair.potential_issues and (warning := silent_recorder_warning(calls, unit.silent)):
                summary.add_blind_spot("unpaired", warning, calls.pool, calls.difference.path)


def _paired_records(records: list[Record]) -> set[object]:
    """Returns the identities of the records that a delta of only these records has counted in a pair."""
    trees = find_trees(records).trees if 0 < len(records) <= MAX_RECORDS_PER_ID else {}
    if "BASE" not in trees or "NEW" not in trees:
        return set()
    partners = match_calls(trees["BASE"], trees["NEW"]).partners
    return {_identity(node.record) for pair in partners.items() for node in pair}


def _identity(record: Record) -> object:
    return record.side, record.pool, record.exchange, record.started_at


def _why_unpaired(comparison: IdComparison, group: IdRecords) -> str:
    if comparison.pool is None:
        return "only calls further down were stored, and no record of the entry"
    if {record.side for record in group.records if record.sandbox and not is_call_record(record)} >= {"BASE", "NEW"}:
        return "a record of the request's calls was not stored"
    missing = [SIDE_NAMES[side] for side in SIDES[:2] if side not in comparison.trees]
    return f"no record of {' or '.join(missing)} was stored"
