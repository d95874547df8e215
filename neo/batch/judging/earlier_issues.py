"""Follows the issues of the `--after` delta: each is still there, accepted, fixed, unconfirmed or expired.

An issue is followed route by route, because one fingerprint may have another cause on each. Only pairs clear a route.
A new build clears nothing. An undecided finding is followed like an issue, but is never called fixed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from msgspec.structs import replace

from neo.batch.judging.clean_pairs import Evidence, add_clean_pairs, pairs_needed
from neo.batch.judging.findings import importance
from neo.batch.pairing.accept_rules import AcceptRules
from neo.batch.summary.tables import FEW_REQUESTS
from neo.causes import find_causes
from neo.delta import Delta, EarlierRun, Finding, Recheck, Route
from neo.routes import RoutePattern
from neo.rules.judging import Criteria
from neo.text.formatting import count, short_list, utc

_MAX_EDITS = 200
_MAX_EARLIER_RUNS = 23
_MIN_CLEARED_ROUTES = 5
"""An issue that is gone from this many routes had one cause, so its rarest routes are not waited for."""


@dataclass
class EarlierIssues:
    unconfirmed: list[Finding] = field(default_factory=list)
    fixed: list[Finding] = field(default_factory=list)
    expired: list[Finding] = field(default_factory=list)
    """The issues that were unconfirmed for `unconfirmed_days`, and are followed no longer."""
    used_rules: set[int] = field(default_factory=set)
    """The accept rules that cover an earlier issue, or a part of one."""


class RouteIndex:
    """Finds a delta's routes by the name that another window gave them. Inference may name them wider or narrower."""

    def __init__(self, routes: Iterable[Route]) -> None:
        self.by_name = {(route.pool, route.route): route for route in routes}
        self._patterns = [(route, RoutePattern.parse(route.route)) for route in self.by_name.values()]
        self._overlapping: dict[tuple[str, str], list[Route]] = {}

    def overlapping(self, pool: str, name: str) -> list[Route]:
        if (pool, name) not in self._overlapping:
            wanted = RoutePattern.parse(name)
            self._overlapping[pool, name] = [
                route
                for route, pattern in self._patterns
                if (route.pool, pattern.operation) == (pool, wanted.operation)
                and (wanted.matches(pattern) or pattern.matches(wanted))
            ]
        return self._overlapping[pool, name]

    def routes_of(self, pool: str, recheck: Recheck) -> list[Route]:
        if same := self.by_name.get((pool, recheck.route)):
            return [same]
        return [route for route in self.overlapping(pool, recheck.route) if route.route not in recheck.apart_from]


def follow_earlier_issues(
    previous: Delta | None,
    findings: Sequence[Finding],
    routes: Iterable[Route],
    evidence: Evidence,
    until: datetime,
    accept_rules: AcceptRules,
    criteria: Criteria,
    mask_rules: str,
) -> EarlierIssues:
    """`routes` are those of this window whose pairs may clear an issue. `mask_rules` names the current rules."""
    result, index = EarlierIssues(), RouteIndex(routes)
    present: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        for fingerprint in finding.fingerprints if finding.status not in ("accepted", "noise") else ():
            present[fingerprint].append(finding)
    for issue in sorted(_open_issues(previous) if previous else (), key=importance):
        now = present[issue.fingerprint]
        rechecks, is_partly_accepted = [], False
        for recheck in _without_shown_routes(issue, now, index):
            used_rules, is_accepted = accept_rules.rules_for_finding(_on_routes(issue, [recheck]))
            result.used_rules |= used_rules
            if not is_accepted:
                rechecks.append(recheck)
                is_partly_accepted |= bool(used_rules)
        if not _uncleared(rechecks):
            continue  # It is still there, or accepted, on all routes that were left.
        if previous and previous.mask_rules != mask_rules:
            issue = _without_values(replace(issue, rechecks=rechecks))
            rechecks = issue.rechecks
        if all(finding.status == "issue" for finding in now):  # A finding that is not decided clears nothing.
            rechecks = [
                add_clean_pairs(one, issue, index.routes_of(issue.pool, one), evidence, criteria) for one in rechecks
            ]
        if not now and _is_fixed(issue, rechecks):
            if issue.status == "issue":
                result.fixed.append(replace(issue, rechecks=[]))
            continue
        expired = [one for one in _uncleared(rechecks) if _deadline(one, criteria) <= until]
        if expired:
            result.expired.append(_on_routes(issue, expired))
        if waiting := _uncleared(rechecks := [one for one in rechecks if one not in expired]):
            issue = replace(_on_routes(issue, waiting), rechecks=rechecks)
            result.unconfirmed.append(accept_rules.without_accepted_edits(issue) if is_partly_accepted else issue)
    return result


def list_earlier_runs(previous: Delta | None) -> list[EarlierRun]:
    """Continues the history of the `--after` delta. With this run, it holds a day of hourly runs."""
    if previous is None:
        return []
    changes = Counter({issue.fingerprint: 0 for issue in previous.unconfirmed})
    for finding in previous.findings:
        if finding.status != "noise":
            changes[finding.fingerprint] += finding.pairs
    tested = [one for one in previous.deployments if one.side == "NEW" and one.pool in previous.entry_pools]
    builds = sorted({build for one in tested for build in one.builds})
    run = EarlierRun(window=previous.window, pairs=previous.totals.pairs, builds=builds, changes=dict(changes))
    return [*previous.earlier_runs, run][-_MAX_EARLIER_RUNS:]


def unconfirmed_reasons(unconfirmed: Sequence[Finding], criteria: Criteria) -> Iterator[str]:
    if not unconfirmed:
        return
    waiting = [recheck for issue in unconfirmed for recheck in _uncleared(issue.rechecks)]
    routes = list(dict.fromkeys(map(_describe_route, waiting)))
    deadline = max(_deadline(recheck, criteria) for recheck in waiting)
    causes = find_causes([replace(issue, status="issue") for issue in unconfirmed])
    yield (
        f"{count(len(causes), 'earlier issue is', 'earlier issues are')} unconfirmed on {short_list(routes)}: "
        "too few pairs show a fix. Send requests there, or accept the change. Otherwise there is no pass until "
        f"{deadline:%Y-%m-%d %H:%M} UTC, since unconfirmed_days is {criteria.unconfirmed_days:g}."
    )


def _describe_route(recheck: Recheck) -> str:
    traits = " and ".join(trait.phrase for trait in recheck.traits)
    return f"{recheck.route} where {traits}" if traits else recheck.route


def _open_issues(previous: Delta) -> Iterable[Finding]:
    """Returns one finding for each fingerprint, with a recheck for each of its routes."""
    index, until = RouteIndex(previous.routes), utc(previous.window.until)
    issues = {finding.fingerprint: finding for finding in previous.unconfirmed}
    for finding in previous.findings:
        if finding.status in ("issue", "undecided"):
            issue = replace(
                finding,
                rechecks=[_new_recheck(finding, route, index, until) for route in finding.routes],
                examples=[replace(example, pictures=[]) for example in finding.examples],
                is_new=False,
                traits_by_route={},
            )
            older = issues.get(issue.fingerprint)
            issues[issue.fingerprint] = _merge(issue, older) if older else issue
    return issues.values()


def _merge(newer: Finding, older: Finding) -> Finding:
    known = {edit.text for edit in newer.edits}
    edits = [*newer.edits, *(edit for edit in older.edits if edit.text not in known)]
    # An undecided finding does not take the place of an issue.
    first, second = (older, newer) if (older.status, newer.status) == ("issue", "undecided") else (newer, older)
    routes = {one.route for one in first.rechecks}
    return replace(
        first,
        rechecks=[*first.rechecks, *(one for one in second.rechecks if one.route not in routes)],
        edits=edits[:_MAX_EDITS],
        has_more_edits=newer.has_more_edits or older.has_more_edits or len(edits) > _MAX_EDITS,
    )


def _new_recheck(issue: Finding, name: str, index: RouteIndex, until: datetime) -> Recheck:
    route = index.by_name.get((issue.pool, name)) or Route(pool=issue.pool, route=name, pairs=0)
    if issue.comparator == "status":
        status = issue.base_type if issue.base_type in route.base_statuses else ""
    else:
        # A later hour of nothing but 304 or 404 says nothing about the page that had the issue.
        successes = Counter({code: pairs for code, pairs in route.base_statuses.items() if code.startswith("2")})
        status = successes.most_common(1)[0][0] if successes else ""
    issue_pairs = issue.pairs_by_route.get(name, issue.pairs // len(issue.routes))
    return Recheck(
        route=name,
        last_seen=until,
        issue_pairs=issue_pairs,
        status=status,
        traits=issue.traits_by_route.get(name, []),
        needed=pairs_needed(issue_pairs, route.base_statuses.get(status, route.pairs)),
        apart_from=[other.route for other in index.overlapping(issue.pool, name) if other.route != name],
    )


def _without_shown_routes(issue: Finding, now: Sequence[Finding], index: RouteIndex) -> list[Recheck]:
    """Leaves out the routes on which the issue is still there. This window's finding stands for those."""
    shown = {route for finding in now if finding.status in ("issue", issue.status) for route in finding.routes}
    return [
        recheck
        for recheck in issue.rechecks
        if shown.isdisjoint([recheck.route, *(route.route for route in index.routes_of(issue.pool, recheck))])
    ]


def _without_values(issue: Finding) -> Finding:
    """Excerpts and edits cannot be masked again, because the names and elements around their values are gone."""
    rechecks = [replace(one, traits=[replace(trait, value=None) for trait in one.traits]) for one in issue.rechecks]
    return replace(issue, examples=[], edits=[], trait=None, trigger=None, rechecks=rechecks)


def _uncleared(rechecks: Iterable[Recheck]) -> list[Recheck]:
    return [recheck for recheck in rechecks if recheck.clean < recheck.needed]


def _is_fixed(issue: Finding, rechecks: Sequence[Recheck]) -> bool:
    waiting = _uncleared(rechecks)
    only_rare_routes_wait = all(recheck.issue_pairs < FEW_REQUESTS for recheck in waiting)
    is_gone_widely = len(rechecks) - len(waiting) >= _MIN_CLEARED_ROUTES
    return not waiting or (is_gone_widely and only_rare_routes_wait and issue.severity != "critical")


def _deadline(recheck: Recheck, criteria: Criteria) -> datetime:
    return utc(recheck.last_seen) + timedelta(days=criteria.unconfirmed_days)


def _on_routes(issue: Finding, rechecks: Sequence[Recheck]) -> Finding:
    pairs = {recheck.route: recheck.issue_pairs for recheck in rechecks}
    return replace(issue, routes=list(pairs), pairs=sum(pairs.values()), pairs_by_route=pairs)
