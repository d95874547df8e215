"""Makes the findings from the counted differences: one for each fingerprint and status."""

from collections import Counter, defaultdict
from typing import get_args

from msgspec.structs import replace

from neo.batch.judging.choose_edits import choose_edits
from neo.batch.judging.noise.significance import NoiseTest
from neo.batch.judging.triggers import with_trigger
from neo.batch.pairing.control_outcome import POTENTIAL_ISSUE
from neo.batch.severity import SEVERITIES
from neo.batch.summary.difference_stats import DifferenceStats, without_repeats
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import Summary
from neo.delta import Delta, Finding, Severity, Status
from neo.difference import Difference
from neo.text.formatting import count

_MIN_OWN_SHARE = 0.1
_READ_FROM = " In {:,} of {}, N+1 read from --read-from, whose data is from after N's commit. That may be the cause."

FindingKey = tuple[str, Status]
"""The fingerprint and the status, which together identify a finding in a delta."""
StatsByFinding = dict[FindingKey, list[DifferenceStats]]


def finding_key(finding: Finding) -> FindingKey:
    return finding.fingerprint, finding.status


def group_by_finding(summary: Summary, noise_test: NoiseTest) -> StatsByFinding:
    """Gives each counted difference its status, and groups those that belong to one finding."""
    groups: defaultdict[FindingKey, list[DifferenceStats]] = defaultdict(list)
    for key, stats in summary.differences.items():
        status = noise_test.status_of(key)
        # A pair's plain noise is left out if the pair is already counted for the fingerprint.
        if status != "noise" or not key.is_repeat or key.outcome in POTENTIAL_ISSUE:
            groups[key.fingerprint, status].append(stats)
    return dict(groups)


def make_finding(status: Status, parts: list[DifferenceStats], routes: RouteTable, reason: str) -> Finding:
    key, difference = parts[0].key, parts[0].difference
    total = DifferenceStats(key, difference, len(SEVERITIES) - 1)
    by_route: defaultdict[str, list[DifferenceStats]] = defaultdict(list)
    for stats in parts:
        total.merge(stats)
        by_route[routes.reported_name(key.pool, stats.key.route)].append(stats)
    pairs = Counter({route: sum(one.pairs for one in without_repeats(stats)) for route, stats in by_route.items()})
    total.pairs = pairs.total()
    severity: Severity = "low" if status == "noise" else SEVERITIES[total.severity]
    if total.read_from and difference.comparator != "read" and status != "noise":
        reason += _READ_FROM.format(total.read_from, count(sum(stats.pairs for stats in parts), "pair"))
    finding = new_finding(key.fingerprint, key.pool, total.difference, status, severity, pairs, reason)
    read_from = total.read_from == sum(stats.pairs for stats in parts)
    finding = replace(finding, aliases=sorted(total.aliases), read_from=read_from)
    if status != "noise":
        finding = replace(finding, edits=choose_edits(total.edits), has_more_edits=not total.edits.is_complete)
    if status != "issue":
        return finding
    if total.follows.total() == sum(stats.pairs for stats in parts):
        finding = replace(finding, follows=min(total.follows, key=lambda name: (-total.follows[name], name)))
    return with_trigger(replace(finding, origin=_find_origin(total)), total.traits, by_route, routes)


def new_finding(
    fingerprint: str,
    pool: str,
    difference: Difference,
    status: Status,
    severity: Severity,
    pairs_by_route: Counter[str],
    reason: str,
) -> Finding:
    routes = sorted(pairs_by_route, key=lambda route: (-pairs_by_route[route], route))
    return Finding(
        fingerprint=fingerprint,
        status=status,
        severity=severity,
        pool=pool,
        comparator=difference.comparator,
        kind=difference.kind,
        path=difference.path,
        place=difference.place,
        part=difference.part,
        base_type=difference.base_type,
        new_type=difference.new_type,
        routes=routes,
        pairs=pairs_by_route.total(),
        pairs_by_route={route: pairs_by_route[route] for route in routes},
        reason=reason,
    )


def importance(finding: Finding) -> tuple[object, ...]:
    """Returns a sort key that puts the most important finding first."""
    return (
        get_args(Status).index(finding.status),
        SEVERITIES.index(finding.severity),
        finding.comparator != "status",
        -finding.pairs,
        finding.path,
        finding.fingerprint,
    )


def mark_groups(findings: list[Finding], stats: StatsByFinding) -> list[Finding]:
    """Gives the same `group` to the issues that occur for exactly the same mirror ids."""
    checksums = {
        key: sum(part.checksum for part in without_repeats(stats[key]))
        for finding in findings
        if finding.status == "issue" and (key := finding_key(finding)) in stats
    }
    sizes = Counter(checksums.values())
    groups = {key: f"{checksum:012x}"[-12:] for key, checksum in checksums.items() if sizes[checksum] > 1}
    return [replace(finding, group=groups.get(finding_key(finding))) for finding in findings]


def mark_new(findings: list[Finding], previous: Delta | None) -> list[Finding]:
    """Sets `is_new`. A finding that only changed between `issue` and `accepted` is not new."""
    if previous is None:
        return findings
    earlier = {(one.fingerprint, one.status == "noise") for one in (*previous.findings, *previous.unconfirmed)}
    return [
        replace(one, is_new=all((known, one.status == "noise") not in earlier for known in one.fingerprints))
        for one in findings
    ]


def _find_origin(total: DifferenceStats) -> str | None:
    """Returns the finding's own pool if 10% or more of its pairs have no origin in another pool.

    Otherwise it returns the most frequent origin.
    """
    if not total.origins:
        return None
    pool = total.key.pool
    from_other_pools = sum(count for origin, count in total.origins.items() if origin != pool)
    if total.pairs - from_other_pools >= _MIN_OWN_SHARE * total.pairs:
        return pool
    return min(total.origins, key=lambda origin: (-total.origins[origin], origin))
