"""Judges a window from its merged summary. It reads nothing from the store: it returns the examples that it needs."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from neo.batch.judging.blind_spots import EXPIRED_ISSUES, list_blind_spots
from neo.batch.judging.choose_examples import ExampleRequest, choose_examples
from neo.batch.judging.clean_pairs import Evidence, gather_evidence, with_traits_to_recheck
from neo.batch.judging.count_pairs import count_losses, count_tested_pairs, recount_constants, totals_by_pool
from neo.batch.judging.earlier_issues import EarlierIssues, follow_earlier_issues, unconfirmed_reasons
from neo.batch.judging.finding_reasons import describe_undecided, explain_status, find_noise_warnings
from neo.batch.judging.findings import (
    FindingKey,
    group_by_finding,
    importance,
    make_finding,
    mark_groups,
    mark_new,
)
from neo.batch.judging.noise.significance import NoiseTest
from neo.batch.judging.slowdowns import find_slowdowns
from neo.batch.judging.unmirrored import find_unaccounted
from neo.batch.judging.verdict import decide_verdict, find_inconclusive_reasons, has_same_build
from neo.batch.judging.warnings.production_errors import find_production_errors
from neo.batch.judging.warnings.signed_out import find_signed_out, mark_signed_out
from neo.batch.pairing.accept_rules import AcceptRules
from neo.batch.plan import Plan
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import Summary
from neo.delta import BlindSpot, BroadRule, BuildIdentity, Finding, IdleRule, SetupWarning, Totals, Verdict
from neo.rules import Rules
from neo.rules.judging import Criteria
from neo.text.traffic import split_totals

MAX_FINDINGS = 10_000


@dataclass(frozen=True, kw_only=True)
class Judgement:
    verdict: Verdict
    reasons: list[str]
    gaps: list[str]
    """The reasons that say that too little was compared."""
    warnings: list[SetupWarning]
    totals: Totals
    totals_by_pool: dict[str, Totals]
    findings: list[Finding]
    """The most important finding comes first. None of them has examples yet."""
    example_requests: dict[FindingKey, list[ExampleRequest]]
    earlier: EarlierIssues
    blind_spots: list[BlindSpot]
    idle_rules: list[IdleRule]
    broad_rules: list[BroadRule]
    build_identities: list[BuildIdentity]
    entry_pools: list[str]
    mask_rules: str

    def all_example_requests(self) -> set[ExampleRequest]:
        return {request for requests in self.example_requests.values() for request in requests}


def judge(summary: Summary, routes: RouteTable, plan: Plan, rules: Rules, today: date, mask_rules: str) -> Judgement:
    """Judging adds the last counts to `summary` and `routes`, so it must run only once on them."""
    accept_rules, noise_test = AcceptRules(rules.accept, today), NoiseTest(summary, routes)
    stats = group_by_finding(summary, noise_test)
    findings = [
        make_finding(status, parts, routes, explain_status(status, parts, routes, noise_test, accept_rules))
        for (_, status), parts in stats.items()
    ]
    findings += find_slowdowns(routes, rules.criteria, accept_rules, summary.used_rules)
    findings.sort(key=importance)
    signed_out = find_signed_out(routes)
    findings = mark_signed_out(findings, stats, signed_out)
    listed = mark_new(mark_groups(findings[:MAX_FINDINGS], stats), plan.previous)
    listed = [with_traits_to_recheck(finding, stats, routes) for finding in listed]
    example_requests = choose_examples(listed, stats, routes)

    count_tested_pairs(summary, routes, noise_test, {finding.pool for finding in findings if finding.status == "issue"})
    recount_constants(summary, routes, stats)
    losses = [*plan.losses, *find_unaccounted(summary, plan)]
    count_losses(summary, plan, losses)
    summary.overflow["segments"] = plan.untracked_segments
    summary.overflow["findings"] = len(findings) - len(listed)
    summary.overflow["examples"] = len(listed) - len(example_requests)

    by_pool = totals_by_pool(summary)
    totals = Totals(**sum(by_pool.values(), Counter[str]()))
    # A loss without a side is a whole copy, which only an entry can drop.
    entry_pools = {pool for pool, _ in summary.entries} | {loss.pool for loss in losses if loss.side is None}
    expected_pools = sorted(entry_pools.union(plan.previous.entry_pools if plan.previous else ()))
    gaps = find_inconclusive_reasons(summary, routes, by_pool, expected_pools, losses, rules.criteria)
    evidence = gather_evidence(summary, routes, noise_test)
    earlier = _follow_earlier_issues(
        summary, routes, plan, findings, evidence, accept_rules, rules.criteria, mask_rules
    )
    inconclusive = [
        *(f"In the pool {warning.pool}, the copies are signed out." for warning in signed_out),
        *describe_undecided(findings),
        *gaps,
        *unconfirmed_reasons(earlier.unconfirmed, rules.criteria),
    ]
    pool_totals = {pool: Totals(**counts) for pool, counts in by_pool.items()}
    traffic = split_totals(totals, pool_totals, entry_pools)
    verdict, reasons = decide_verdict(findings, traffic, inconclusive)
    noise_warnings = find_noise_warnings(findings, stats, noise_test)
    return Judgement(
        verdict=verdict,
        reasons=reasons,
        gaps=gaps,
        warnings=find_production_errors(routes) + signed_out,
        totals=totals,
        totals_by_pool=pool_totals,
        findings=listed,
        example_requests=example_requests,
        earlier=earlier,
        blind_spots=list_blind_spots(summary, routes, noise_warnings, losses, rules.criteria),
        idle_rules=accept_rules.idle_rules(summary.used_rules | earlier.used_rules),
        broad_rules=accept_rules.broad_rules(findings),
        build_identities=noise_test.identities.listed,
        entry_pools=sorted(entry_pools) or expected_pools,
        mask_rules=mask_rules,
    )


def _follow_earlier_issues(
    summary: Summary,
    routes: RouteTable,
    plan: Plan,
    findings: list[Finding],
    evidence: Evidence,
    accept_rules: AcceptRules,
    criteria: Criteria,
    mask_rules: str,
) -> EarlierIssues:
    """Also counts the issues that are followed no longer in the summary's blind spots."""
    # Pairs clear nothing if their differences were not all judged, or if N was compared with itself.
    can_clear = not summary.overflow["potential_issues"] and not any(
        has_same_build(summary, pool) for pool, _ in summary.entries
    )
    clearing = routes.list_routes() if can_clear else []
    earlier = follow_earlier_issues(
        plan.previous, findings, clearing, evidence, plan.window.until, accept_rules, criteria, mask_rules
    )
    if plan.broken_chain:
        summary.add_blind_spot("no_history", plan.broken_chain, "", None)
    for issue in earlier.expired:
        summary.add_blind_spot("limit", EXPIRED_ISSUES, issue.pool, f"{issue.fingerprint} {issue.path}")
    summary.overflow["findings"] += len(earlier.unconfirmed[MAX_FINDINGS:])
    del earlier.unconfirmed[MAX_FINDINGS:]
    return earlier
