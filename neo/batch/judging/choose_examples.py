"""Chooses the mirror ids that serve as the examples of each finding. A later step of the run reads them.

`MAX_EXAMPLES_PER_FINDING` is set in `summary/difference_stats.py`, because the summary has to keep that many ids.
"""

from typing import NamedTuple

from neo.batch.judging.findings import FindingKey, StatsByFinding, finding_key
from neo.batch.judging.slowdowns import sort_by_slowdown
from neo.batch.summary.difference_stats import MAX_EXAMPLES_PER_FINDING, DifferenceKey, DifferenceStats
from neo.batch.summary.route_table import RouteTable
from neo.delta import Finding, Latency

_MAX_FINDINGS_WITH_AN_EXAMPLE = 2_000
_MAX_FINDINGS_WITH_ALL_EXAMPLES = 200


class ExampleRequest(NamedTuple):
    id: str
    pool: str
    subject: DifferenceKey | Latency
    """What the example must show: a difference, or the slowdown of a route."""


class _Candidate(NamedTuple):
    route: str
    values_hash: int
    request: ExampleRequest


def choose_examples(
    findings: list[Finding], stats: StatsByFinding, routes: RouteTable
) -> dict[FindingKey, list[ExampleRequest]]:
    """`findings` must be sorted by importance, because the later ones get fewer examples."""
    requests = {}
    for index, finding in enumerate(findings[:_MAX_FINDINGS_WITH_AN_EXAMPLE]):
        limit = MAX_EXAMPLES_PER_FINDING if index < _MAX_FINDINGS_WITH_ALL_EXAMPLES and finding.status != "noise" else 1
        key = finding_key(finding)
        if key in stats:
            requests[key] = _choose_for_difference(finding, stats[key], routes, limit)
        else:
            requests[key] = _choose_for_slowdown(finding, routes)[:limit]
    return requests


def _choose_for_difference(
    finding: Finding, all_stats: list[DifferenceStats], routes: RouteTable, limit: int
) -> list[ExampleRequest]:
    """The first example comes from the busiest route. Each further one differs in its values, route or request."""
    pool = finding.pool
    candidates = [
        _Candidate(routes.reported_name(pool, stats.key.route), values_hash, ExampleRequest(mirror_id, pool, stats.key))
        for stats in all_stats
        for (values_hash, _), mirror_id in (*stats.ids_by_values.items(), *stats.ids_by_request.items())
    ]
    chosen: list[_Candidate] = []

    def rank(candidate: _Candidate) -> tuple[object, ...]:
        repeats_values = any(one.values_hash == candidate.values_hash for one in chosen)
        repeats_route = any(one.route == candidate.route for one in chosen)
        pairs = finding.pairs_by_route[candidate.route]
        return repeats_values, repeats_route, -pairs, candidate.request.id, repr(candidate)

    while candidates and len(chosen) < limit:
        best = min(candidates, key=rank)
        chosen.append(best)
        candidates = [one for one in candidates if one.request.id != best.request.id]
    return [one.request for one in chosen]


def _choose_for_slowdown(finding: Finding, routes: RouteTable) -> list[ExampleRequest]:
    """Chooses the most slowed pair of each of the worst routes."""
    worst = sort_by_slowdown(routes, finding.pool, finding.routes)[:MAX_EXAMPLES_PER_FINDING]
    latency_by_id = {routes.counts[finding.pool, route].slowest[1]: latency for route, latency in worst}
    return [ExampleRequest(mirror_id, finding.pool, latency) for mirror_id, latency in latency_by_id.items()]
