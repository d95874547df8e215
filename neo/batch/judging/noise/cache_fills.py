"""Finds the sandboxed reads that only fill a cache, which one side's process had filled before.

One pair cannot tell such a read from a new query. The window can: a process fills its cache once, and has few things
to put in it.
"""

from collections import Counter, defaultdict

from msgspec.structs import replace

from neo.batch.pairing.control_outcome import CACHE_FILL, POTENTIAL_ISSUE
from neo.batch.summary.difference_stats import DifferenceKey, DifferenceStats
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import Summary
from neo.difference import Kind

_REVERSE: dict[Kind, Kind] = {"added": "removed", "removed": "added"}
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
        is_most = 2 * pairs > routes.pairs_on(pool, [route])
        reverse = replace(one, kind=_REVERSE.get(one.kind, one.kind), base_type=one.new_type, new_type=one.base_type)
        opposite = groups.get((pool, route, reverse.fingerprint(pool)), []) if one.kind in _REVERSE else []
        reversed_pairs = sum(stats.pairs for stats in opposite)
        # A cache whose entries expire does so on each side in turn.
        expires = max(pairs, reversed_pairs) <= _MAX_IMBALANCE * min(pairs, reversed_pairs) and not is_most
        if expires or _is_once(sum((stats.readers for stats in group), Counter()), is_most):
            fills.update(stats.key for stats in group)
    return fills


def _is_once(readers: Counter[str], is_most: bool) -> bool:
    """Values that are new each time make each read a first one, but then a process never stops making them."""
    if readers[""] or max(readers.values()) > _MAX_FILLS_OF_A_PROCESS:
        return False
    return not (is_most and readers.total() >= _MIN_PAIRS and readers.total() > len(readers))
