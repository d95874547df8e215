"""Finds the sandboxed reads that only fill a cache, which one side's process had filled before.

One pair cannot tell such a read from a new query. The window can: a process fills its cache once, and has few things
to put in it.
"""

from collections import Counter, defaultdict

from neo.batch.judging.noise.rare_noise import reverse_fingerprint
from neo.batch.pairing.control_outcome import CACHE_FILL, POTENTIAL_ISSUE
from neo.batch.summary.difference_stats import DifferenceKey, DifferenceStats
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import Summary

_MIN_PAIRS = 3
_MAX_FILLS_OF_A_PROCESS = 9
_MAX_IMBALANCE = 3


def find_cache_fills(summary: Summary, routes: RouteTable) -> set[DifferenceKey]:
    groups: defaultdict[tuple[str, str, str], list[DifferenceStats]] = defaultdict(list)
    for key, stats in summary.differences.items():
        if key.outcome in POTENTIAL_ISSUE and stats.difference.comparator == "read":
            groups[key.pool, routes.reported_name(key.pool, key.route), key.fingerprint].append(stats)
    fills: set[DifferenceKey] = set()
    for (pool, route, _), group in groups.items():
        if any(stats.key.role != CACHE_FILL for stats in group):
            continue
        one, pairs = group[0].difference, sum(stats.pairs for stats in group)
        route_pairs = routes.pairs_on(pool, [route])
        came_or_went = one.kind in ("added", "removed")
        opposite = groups.get((pool, route, reverse_fingerprint(one, pool)), []) if came_or_went else []
        reversed_pairs = sum(stats.pairs for stats in opposite)
        # A cache whose entries expire does so on each side in turn.
        expires = max(pairs, reversed_pairs) <= _MAX_IMBALANCE * min(pairs, reversed_pairs) and 2 * pairs <= route_pairs
        readers = sum((stats.readers for stats in group), Counter[str]())
        if expires or _is_once(readers, route_pairs, was_answered=one.new_type != "unanswered"):
            fills.update(stats.key for stats in group)
    return fills


def _is_once(readers: Counter[str], route_pairs: int, *, was_answered: bool) -> bool:
    """Whether each process stops making the read, as it does once its cache is full. `readers` counts by process."""
    pairs, most = readers.total(), max(readers.values())
    # A read that gets no answer fills nothing, so it will not stop by itself.
    is_usual = not was_answered or pairs == route_pairs or (pairs >= _MIN_PAIRS and 2 * pairs > route_pairs)
    return not readers[""] and most <= (1 if is_usual else _MAX_FILLS_OF_A_PROCESS)
