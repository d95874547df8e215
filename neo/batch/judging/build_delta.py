"""From the merged summary to the delta."""

from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from typing import get_args

from msgspec.structs import replace

from neo.batch.judging.blind_spots import blind_spots
from neo.batch.judging.findings import Draft, draft_findings, draft_slowdowns, empanel
from neo.batch.judging.verdict import decide, doubts
from neo.batch.pairing.accept_rules import Acceptance
from neo.batch.pairing.control_outcome import Jury
from neo.batch.plan import Plan
from neo.batch.severity import SEVERITIES
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import Named, Summary, UseCaseCount, UseCaseKey, merge_into
from neo.batch.tasks import Job, Wanted
from neo.delta import Delta, Deployment, Example, Finding, Interval, Route, Status, Totals, UseCase
from neo.record import SIDES

MOST_FINDINGS = 10_000
MOST_WITH_AN_EXAMPLE = 2_000
MOST_WITH_ALL_EXAMPLES = 200

Fetch = Callable[[set[Wanted]], dict[Wanted, Example]]


def judge(summary: Summary, routes: RouteTable, plan: Plan, job: Job, fetch_examples: Fetch) -> Delta:
    acceptance, jury = Acceptance(job.rules.accept, job.today), empanel(summary, routes)
    drafts = draft_findings(summary, routes, jury, acceptance)
    drafts += draft_slowdowns(routes, job.rules.criteria, acceptance, summary.used_rules)
    drafts.sort(key=lambda draft: _importance(draft.finding))
    all_findings = [draft.finding for draft in drafts]
    _settle(summary, routes, jury, {finding.pool for finding in all_findings if finding.status == "issue"})
    for loss in plan.losses:
        if not loss.by_choice:
            summary.counts[loss.pool, plan.span.interval_of(loss.minute.timestamp()), "lost"] += loss.count
    summary.cut["segments"] = plan.forgotten
    summary.cut["findings"] = max(0, len(drafts) - MOST_FINDINGS)
    summary.cut["examples"] = max(0, min(len(drafts), MOST_FINDINGS) - MOST_WITH_AN_EXAMPLE)

    totals: Counter[str] = Counter()
    by_pool: defaultdict[str, Counter[str]] = defaultdict(Counter)
    by_interval: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for (pool, interval, name), count in summary.counts.items():
        for counter in (totals, by_pool[pool], by_interval[interval]):
            counter[name] += count
    # Only an entry drops whole copies.
    entry_pools = {pool for pool, _ in summary.entries} | {loss.pool for loss in plan.losses if loss.side is None}
    expected = sorted(entry_pools | _entry_pools(plan.previous))
    found_doubts = doubts(summary, by_pool, expected, all_findings, plan.losses, job.rules.criteria)
    verdict, reasons = decide(all_findings, totals, found_doubts)
    minutes = plan.span.interval_minutes
    return Delta(
        window=plan.window,
        verdict=verdict,
        reasons=reasons,
        totals=Totals(**totals),
        findings=_finish(drafts[:MOST_FINDINGS], routes, plan.previous, fetch_examples),
        routes=_routes(routes),
        deployments=_deployments(summary),
        timeline=[
            Interval(start=datetime.fromtimestamp(at * minutes * 60, UTC), minutes=minutes, totals=Totals(**counts))
            for at, counts in sorted(by_interval.items())
        ],
        blind_spots=blind_spots(summary, routes, drafts, plan.losses, job.rules.criteria),
        idle_rules=acceptance.idle_rules(summary.used_rules),
        entry_pools=sorted(entry_pools) or expected,
        ledger=plan.ledger,
    )


def use_cases(summary: Summary, routes: RouteTable) -> list[UseCase]:
    """Those of the entry pools, the most frequent first."""
    counted: dict[UseCaseKey, UseCaseCount] = {}
    for key, count in summary.use_cases.items():
        copy = UseCaseCount(count.pairs, count.example_id, count.example)
        merge_into(counted, key._replace(route=routes.final(key.pool, key.route)), copy)
    pairs = sum(count.pairs for count in counted.values()) + summary.cut["use_cases"]
    return [
        UseCase(
            pool=key.pool,
            route=key.route,
            status=key.status,
            query_keys=list(key.query_keys),
            dimensions=dict(key.dimensions),
            pairs=count.pairs,
            share=count.pairs / pairs,
            example_id=count.example_id,
            example=count.example,
        )
        for key, count in sorted(counted.items(), key=lambda item: (-item[1].pairs, item[0]))
    ]


def _entry_pools(previous: Delta | None) -> set[str]:
    return set(previous.entry_pools) if previous else set()


def _importance(finding: Finding) -> tuple[object, ...]:
    return (
        get_args(Status).index(finding.status),
        SEVERITIES.index(finding.severity),
        finding.comparator != "status",
        -finding.pairs,
        finding.path,
        finding.fingerprint,
    )


def _settle(summary: Summary, routes: RouteTable, jury: Jury, pools_with_issues: set[str]) -> None:
    """Counts the pairs that had to wait for the control's votes."""
    for (pool, counted_route, interval, rank, marks), count in summary.undecided.items():
        route = routes.final(pool, counted_route)
        settled = "issue" if any(jury.is_issue(*mark, route) for mark in marks) else rank
        summary.counts[pool, interval, settled] += count
        routes.counts[pool, route].ranks[settled] += count
    for (pool, interval, rank), count in summary.unsettled.items():
        summary.counts[pool, interval, "issue" if pool in pools_with_issues else rank] += count
        summary.cut["undecided"] += count


def _finish(drafts: list[Draft], routes: RouteTable, previous: Delta | None, fetch_examples: Fetch) -> list[Finding]:
    for at, draft in enumerate(drafts):
        if at >= MOST_WITH_AN_EXAMPLE:
            draft.wanted.clear()
        elif at >= MOST_WITH_ALL_EXAMPLES or draft.finding.status == "noise":
            del draft.wanted[1:]
    fetched = fetch_examples({want for draft in drafts for want in draft.wanted})
    together = Counter(draft.checksum for draft in drafts if draft.finding.status == "issue")
    earlier = {(one.fingerprint, one.status == "noise") for one in previous.findings} if previous else set()
    findings = []
    for draft in drafts:
        finding, examples = draft.finding, []
        for want in filter(fetched.__contains__, draft.wanted):
            example = replace(fetched[want], route=routes.final(finding.pool, fetched[want].route))
            if latency := draft.latency.get(want):
                example = replace(example, base=latency.base_p50_ms, new=latency.new_p50_ms)
            examples.append(example)
        grouped = finding.status == "issue" and draft.checksum is not None and together[draft.checksum] > 1
        findings.append(
            replace(
                finding,
                examples=examples,
                group=f"{draft.checksum:012x}"[-12:] if grouped else None,
                is_new=(finding.fingerprint, finding.status == "noise") not in earlier if previous else None,
            )
        )
    return findings


def _routes(routes: RouteTable) -> list[Route]:
    return [
        Route(
            pool=pool,
            route=route,
            pairs=counts.pairs,
            issue=counts.ranks["issue"],
            uncompared=counts.ranks["uncompared"],
            base_statuses=dict(sorted(counts.base_statuses.items())),
            new_statuses=dict(sorted(counts.new_statuses.items())),
            latency=counts.timings.latency(),
        )
        for (pool, route), counts in sorted(routes.counts.items(), key=lambda item: (-item[1].pairs, item[0]))
    ]


def _deployments(summary: Summary) -> list[Deployment]:
    found = []
    for pool, side in sorted({key[:2] for key in summary.deployments}, key=lambda key: (key[0], SIDES.index(key[1]))):
        builds, hosts, targets = (
            sorted(summary.deployments.get((pool, side, what), Named()).names)
            for what in ("builds", "hosts", "targets")
        )
        found.append(Deployment(pool=pool, side=side, builds=builds, hosts=hosts or targets))
    return found
