"""Counts how far the pairs of this window clear an earlier issue on one route."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from msgspec.structs import replace

from neo.batch.judging.findings import StatsByFinding, finding_key
from neo.batch.judging.noise.significance import NoiseTest
from neo.batch.pairing.control_outcome import POTENTIAL_ISSUE, ControlOutcome
from neo.batch.summary.difference_stats import DifferenceKey, DifferenceStats
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import FEW_REQUESTS, Summary
from neo.batch.summary.traits import SharedTraits, TraitCounts, pairs_with, traits_to_recheck
from neo.delta import Finding, Recheck, Route, Trait
from neo.rules.judging import Criteria

_CHANCE_TO_MISS = 0.01
"""An issue that is as frequent as before stays hidden in the needed pairs with at most this chance."""
_COST_OF_EXCESS = 0.5
"""The share of the needed pairs that each pair of excess takes away. At half its rate an issue then never clears."""


@dataclass(frozen=True)
class Evidence:
    """What a window knows about its routes beyond their counts in the delta."""

    traits: Mapping[tuple[str, str], TraitCounts] = field(default_factory=dict)
    """The key is a pool and a route."""
    excess: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The pairs in which N+1 alone differs, less those of the control. The key is a fingerprint and a route."""
    unchecked: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The pairs that show a fingerprint, and whose control cannot be weighed against it."""


def gather_evidence(summary: Summary, routes: RouteTable, noise_test: NoiseTest) -> Evidence:
    evidence = Evidence({key: counts.traits for key, counts in routes.counts.items()})

    def add(key: DifferenceKey, new: int, control: int) -> None:
        if key.outcome in POTENTIAL_ISSUE and not key.is_repeat:
            place = key.fingerprint, routes.reported_name(key.pool, key.route)
            if key.rule or key.outcome is ControlOutcome.NO_CONTROL:
                evidence.unchecked[place] += new
            else:
                evidence.excess[place] += new - control

    for key, stats in summary.differences.items():
        if not (noise_test.behaviour_reason(key) and noise_test.status_of(key) == "noise"):
            add(key, stats.pairs, 0)
    for key, pairs in summary.control_differences.items():
        add(key, 0, pairs)
    return evidence


def with_traits_to_recheck(finding: Finding, stats: StatsByFinding, routes: RouteTable) -> Finding:
    if finding.status not in ("issue", "undecided"):
        return finding
    by_route: defaultdict[str, list[DifferenceStats]] = defaultdict(list)
    for part in stats.get(finding_key(finding), ()):
        by_route[routes.reported_name(finding.pool, part.key.route)].append(part)
    found = {}
    for route, parts in sorted(by_route.items()):
        shared, counts = [part.traits for part in parts if part.traits], routes.counts.get((finding.pool, route))
        if shared and counts:
            all_pairs = [counts.traits, counts.traits_of_uncompared]
            common = reduce(SharedTraits.intersect, shared)
            found[route] = traits_to_recheck(common, finding.pairs_by_route[route], all_pairs, finding.trait)
    return replace(finding, traits_by_route={route: traits for route, traits in found.items() if traits})


def pairs_needed(issue_pairs: int, pairs: int) -> int:
    """Returns how many clean pairs clear an issue that showed in `issue_pairs` of `pairs`."""
    rate = max(issue_pairs, 1) / (max(pairs, issue_pairs, 1) + 1)
    return max(FEW_REQUESTS, math.ceil(math.log(_CHANCE_TO_MISS) / math.log1p(-rate)))


def add_clean_pairs(
    recheck: Recheck, issue: Finding, routes: Sequence[Route], evidence: Evidence, criteria: Criteria
) -> Recheck:
    """Pairs in which N+1 differs more often than the control count against a fix.

    So noise that hits both alike clears an issue in time, and a fault that is only too rare to be significant does not.
    """
    places = [(issue.fingerprint, route.route) for route in routes]
    pairs = sum(_compared_pairs(route, recheck.status, issue, criteria) for route in routes)
    counts = [evidence.traits.get((route.pool, route.route), TraitCounts()) for route in routes]
    pairs = min([pairs, *(_pairs_that_trait_allows(trait, counts) for trait in recheck.traits)])
    compared = recheck.compared + max(0, pairs - sum(evidence.unchecked[place] for place in places))
    excess = recheck.excess + sum(evidence.excess[place] for place in places)
    cost = math.ceil(max(excess, 0) * _COST_OF_EXCESS * recheck.needed)
    return replace(recheck, compared=compared, excess=excess, clean=max(0, compared - cost))


def _compared_pairs(route: Route, status: str, issue: Finding, criteria: Criteria) -> int:
    """Returns the least number of the route's pairs that could have shown the issue."""
    if issue.comparator == "latency" and (limit := criteria.max_latency_ratio) is not None:
        # A few slow pairs are no issue, but they are no sign of a fix either.
        return route.latency.pairs if route.latency and route.latency.ratio <= limit else 0
    pairs = min(route.base_statuses.get(status, 0), route.new_statuses.get(status, 0)) if status else route.pairs
    return max(0, pairs - route.uncompared)


def _pairs_that_trait_allows(trait: Trait, routes: list[TraitCounts]) -> int:
    """If a tenth of the pairs had the trait then, each pair with it now lets ten pairs count.

    Where there are too many values to count, the name alone is asked for. Where there are too many names, nothing is.
    """
    for known in (trait, replace(trait, value=None)):
        if (having := pairs_with(known, routes)) is not None:
            return round(having / trait.share)
    return sum(route.pairs for route in routes)
