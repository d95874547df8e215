"""Finds the values that look like noise, but are always the same on N+1.

Only the pairs in which N+1 differs from N are seen. In each that is evidence, chance would give N+1 its usual value at
most half of the time: where all three sides differ, the control might as well have had it.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from neo.batch.judging.noise.probability import MIN_PAIRS_AGAINST_COINCIDENCE, MOST_PAIRS, pairs_to_settle, sign_test
from neo.batch.pairing.control_outcome import Spot
from neo.batch.summary.difference_stats import DifferenceKey, DifferenceStats
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.seen_values import MANY_VALUES, SeenValues
from neo.batch.summary.tables import Summary
from neo.comparators import DISTINCT_NOISE, TIMING


class Constant(NamedTuple):
    """Says that N+1 has one value where noise would have many."""

    pairs: int
    pairs_to_settle: int
    """0 if the pairs are enough for an issue."""


def find_constants(summary: Summary, routes: RouteTable, threshold: float) -> dict[DifferenceKey, Constant]:
    """Tests each spot on all its routes together, and on each alone."""
    by_spot: defaultdict[tuple[str, Spot, int | str], list[DifferenceStats]] = defaultdict(list)
    for key, stats in summary.differences.items():
        if stats.values.pairs:
            by_spot[key.fingerprint, key.spot, key.rule].append(stats)
    found: dict[DifferenceKey, Constant] = {}
    for all_stats in by_spot.values():
        for group, pairs in _groups(all_stats, routes):
            if constant := _test(group, pairs, threshold / len(all_stats)):
                for stats in group:
                    if stats.key not in found or not constant.pairs_to_settle:
                        found[stats.key] = constant
    return found


def _groups(all_stats: list[DifferenceStats], routes: RouteTable) -> Iterator[tuple[list[DifferenceStats], int]]:
    """Yields the stats to test together, with the number of pairs on their routes."""
    pool, rule = all_stats[0].key.pool, all_stats[0].key.rule
    by_route = defaultdict(list)
    for stats in all_stats:
        by_route[routes.reported_name(pool, stats.key.route)].append(stats)
    yield all_stats, routes.pairs_on(pool, by_route)
    # A timing that varies on one route is a timing on all of them.
    if rule != TIMING:
        yield from ((group, routes.pairs_on(pool, [route])) for route, group in by_route.items())


def _test(group: list[DifferenceStats], pairs: int, threshold: float) -> Constant | None:
    values, rule = SeenValues(), group[0].key.rule
    for stats in group:
        values.merge(stats.values)
    evidence = _count_evidence(values, rule, pairs)
    if 2 * sign_test(evidence, 0) < threshold:
        return Constant(values.pairs, 0)
    # A coarse timing on a slower host may well repeat in a few pairs.
    if evidence >= MIN_PAIRS_AGAINST_COINCIDENCE and values.pairs >= MOST_PAIRS * pairs and rule != TIMING:
        return Constant(values.pairs, pairs_to_settle(evidence, 0, pairs, threshold / 2))
    return None


def _count_evidence(values: SeenValues, rule: int | str, pairs: int) -> int:
    """Counts the pairs that speak against noise. A control with one value of its own shows that test hosts have one."""
    if not values.is_constant_on_new or len(values.control) == 1:
        return 0
    if not rule:
        return values.pairs_with_three_values if len(values.base) > 1 else 0
    if rule == TIMING:
        return values.pairs if len(values.base) == 1 and not values.control and values.pairs >= pairs else 0
    return values.pairs if rule in DISTINCT_NOISE and len(values.base) >= MANY_VALUES else 0
