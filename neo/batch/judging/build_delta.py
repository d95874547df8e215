"""Builds the delta from the summary, the judgement and the examples."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime

from msgspec.structs import replace

from neo.batch.judging.choose_examples import ExampleRequest
from neo.batch.judging.findings import finding_key
from neo.batch.judging.judge import Judgement
from neo.batch.judging.unmirrored import list_method_shares
from neo.batch.plan import Plan
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import CountWithNames, Summary, UseCaseCount, UseCaseKey, merge_into
from neo.causes import find_causes
from neo.delta import Delta, Deployment, Example, Finding, Interval, Totals, UseCase
from neo.record import SIDES


def build_delta(
    summary: Summary, routes: RouteTable, plan: Plan, judgement: Judgement, examples: Mapping[ExampleRequest, Example]
) -> Delta:
    findings = _findings_with_examples(judgement, examples, routes)
    return Delta(
        window=plan.window,
        verdict=judgement.verdict,
        reasons=judgement.reasons,
        warnings=judgement.warnings,
        totals=judgement.totals,
        totals_by_pool=judgement.totals_by_pool,
        findings=findings,
        causes=find_causes(findings),
        unconfirmed=judgement.earlier.unconfirmed,
        fixed=judgement.earlier.fixed,
        routes=routes.list_routes(),
        methods=list_method_shares(plan.request_counts),
        is_replay=_is_replay(summary),
        deployments=_list_deployments(summary),
        timeline=_timeline(summary, plan.times.interval_minutes),
        blind_spots=judgement.blind_spots,
        idle_rules=judgement.idle_rules,
        broad_rules=judgement.broad_rules,
        build_identities=judgement.build_identities,
        entry_pools=judgement.entry_pools,
        ledger=plan.ledger,
        mask_rules=judgement.mask_rules,
    )


def list_use_cases(summary: Summary, routes: RouteTable) -> list[UseCase]:
    """Lists the use cases of the entry pools. The most frequent comes first."""
    counted: dict[UseCaseKey, UseCaseCount] = {}
    for key, count in summary.use_cases.items():
        copy = UseCaseCount(count.pairs, count.example_id, count.example)
        merge_into(counted, key._replace(route=routes.reported_name(key.pool, key.route)), copy)
    pairs = sum(count.pairs for count in counted.values()) + summary.overflow["use_cases"]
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


def _findings_with_examples(
    judgement: Judgement, examples: Mapping[ExampleRequest, Example], routes: RouteTable
) -> list[Finding]:
    findings = []
    for finding in judgement.findings:
        requests = judgement.example_requests.get(finding_key(finding), ())
        found = [examples[request] for request in requests if request in examples]
        with_final_routes = [replace(one, route=routes.reported_name(finding.pool, one.route)) for one in found]
        findings.append(replace(finding, examples=with_final_routes))
    return findings


def _is_replay(summary: Summary) -> bool:
    pools = {pool for pool, _ in summary.entries}
    return bool(pools) and all(
        0 < summary.entries[pool, "replayed"] == summary.entries[pool, "pairs"] for pool in pools
    )


def _timeline(summary: Summary, minutes: int) -> list[Interval]:
    by_interval: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for (_, interval, name), count in summary.counts.items():
        by_interval[interval][name] += count
    return [
        Interval(start=datetime.fromtimestamp(interval * minutes * 60, UTC), minutes=minutes, totals=Totals(**counts))
        for interval, counts in sorted(by_interval.items())
    ]


def _list_deployments(summary: Summary) -> list[Deployment]:
    found = []
    for pool, side in sorted({key[:2] for key in summary.deployments}, key=lambda key: (key[0], SIDES.index(key[1]))):
        builds, hosts, targets = (
            sorted(summary.deployments.get((pool, side, what), CountWithNames()).names)
            for what in ("builds", "hosts", "targets")
        )
        found.append(Deployment(pool=pool, side=side, builds=builds, hosts=hosts or targets))
    return found
