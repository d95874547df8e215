"""Adds to a summary the counts that only judging can settle, and sums them up as the totals of a delta."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import cast

from neo.batch.judging.findings import StatsByFinding
from neo.batch.judging.noise.significance import NoiseTest
from neo.batch.plan import Plan
from neo.batch.summary.difference_stats import without_repeats
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import PairStatus, Summary, total_of
from neo.loss import Loss


def count_tested_pairs(
    summary: Summary, routes: RouteTable, noise_test: NoiseTest, pools_with_issues: set[str]
) -> None:
    """Counts the pairs whose status depends on the noise test."""
    for key, count in summary.awaiting_test.items():
        statuses = set(map(noise_test.status_of, key.differences))
        status: PairStatus = "issue" if "issue" in statuses else "uncompared" if "undecided" in statuses else key.status
        summary.counts[key.pool, key.interval, total_of(status)] += count
        route = routes.counts[key.pool, routes.reported_name(key.pool, key.route)]
        route.pair_statuses[status] += count
        if "undecided" in statuses and "issue" not in statuses:
            route.undecided += count
    for (pool, interval, status), count in summary.awaiting_test_overflow.items():
        summary.counts[pool, interval, "issue" if pool in pools_with_issues else total_of(status)] += count
        summary.overflow["awaiting_test"] += count


def recount_constants(summary: Summary, routes: RouteTable, stats: StatsByFinding) -> None:
    """Counts again the pairs that passed for noise, but show a value that is constant on N+1.

    Two such values may be in the same pairs, so only the more frequent one of a route and interval counts.
    """
    moves: dict[tuple[str, str, int, PairStatus], tuple[int, bool]] = {}
    for (_, status), parts in stats.items():
        if status not in ("issue", "undecided"):
            continue
        counts: Counter[tuple[str, str, int, PairStatus]] = Counter()
        for part in without_repeats(parts):
            for (interval, before), pairs in part.excused_pairs.items():
                counts[part.key.pool, part.key.route, interval, cast("PairStatus", before)] += pairs
        for where, pairs in counts.items():
            moves[where] = max(moves.get(where, (0, False)), (pairs, status == "issue"))
    for (pool, name, interval, before), (pairs, is_issue) in moves.items():
        after: PairStatus = "issue" if is_issue else "uncompared"
        route = routes.counts[pool, routes.reported_name(pool, name)]
        if total_of(before) == after:
            continue
        for pair_status, change in ((before, -pairs), (after, pairs)):
            summary.counts[pool, interval, total_of(pair_status)] += change
            route.pair_statuses[pair_status] += change
        if not is_issue:
            route.undecided += pairs


def count_losses(summary: Summary, plan: Plan, losses: Iterable[Loss]) -> None:
    for loss in losses:
        if not loss.by_choice:
            summary.counts[loss.pool, plan.times.interval_of(loss.minute.timestamp()), "lost"] += loss.count


def totals_by_pool(summary: Summary) -> dict[str, Counter[str]]:
    """Each counter has the fields of `Totals`."""
    by_pool: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (pool, _, name), count in summary.counts.items():
        by_pool[pool][name] += count
    return dict(sorted(by_pool.items()))
