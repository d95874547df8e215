"""Finds the noise that hits N+1 in so few pairs that the control may never show the same."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from neo.batch.pairing.control_outcome import POTENTIAL_ISSUE, TICK
from neo.batch.summary.difference_stats import DifferenceKey, without_repeats
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import Summary
from neo.difference import Difference, Kind

_MAX_PAIRS = 2
_MAX_TICKING_SHARE = 0.02
_REVERSE: dict[Kind, Kind] = {"added": "removed", "removed": "added", "wrapped": "unwrapped", "unwrapped": "wrapped"}
_NEVER_EXCUSED = ("status", "fault", "calls", "write")


def reverse_fingerprint(difference: Difference, pool: str) -> str:
    """Returns the fingerprint that the difference would have if the two sides changed places."""
    kind = _REVERSE.get(difference.kind, difference.kind)
    return replace(difference, kind=kind, base_type=difference.new_type, new_type=difference.base_type).fingerprint(
        pool
    )


def find_rare_reversals(summary: Summary, control_pairs: Mapping[str, Counter[str]]) -> set[str]:
    """Returns the fingerprints whose reverse the control shows: it gains in one pair what N+1 loses in another.

    `control_pairs` counts, for each fingerprint and route, the pairs in which the control differs from N.
    """
    pairs: Counter[str] = Counter()
    reverses = {}
    for key, stats in summary.differences.items():
        one = stats.difference
        if key.outcome in POTENTIAL_ISSUE and one.comparator not in _NEVER_EXCUSED:
            pairs[key.fingerprint] += 0 if key.is_repeat else stats.pairs
            reverses[key.fingerprint] = reverse_fingerprint(one, key.pool)
    return {
        own
        for own, reverse in reverses.items()
        if own != reverse and pairs[own] <= min(_MAX_PAIRS, control_pairs.get(reverse, Counter()).total())
    }


def find_rare_ticks(summary: Summary, routes: RouteTable) -> set[DifferenceKey]:
    """Now and then an hour or a day turns between two replies. A wrong time zone or rounding shows far more often."""
    groups = defaultdict(list)
    for key, stats in summary.differences.items():
        if key.role == TICK:
            groups[key.pool, key.fingerprint, routes.reported_name(key.pool, key.route)].append(stats)
    return {
        stats.key
        for (pool, _, route), group in groups.items()
        if sum(one.pairs for one in without_repeats(group)) <= _MAX_TICKING_SHARE * routes.pairs_on(pool, [route])
        for stats in group
    }
