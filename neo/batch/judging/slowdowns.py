"""Finds the routes that are slower on N+1 than `max_slowdown_percent` allows."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from neo.batch.judging.findings import new_finding
from neo.batch.pairing.accept_rules import AcceptRules
from neo.batch.summary.route_table import RouteTable
from neo.delta import Finding, Latency, SeenEdit, Severity, Status
from neo.difference import Difference
from neo.edit.explain import explain
from neo.place import Place, Step
from neo.routes import RoutePattern
from neo.rules.judging import Criteria

_LATENCY = Place((Step("latency"),))
_SLOWER = Difference(
    comparator="latency", kind="changed", path=_LATENCY.path, place=_LATENCY, base_type="number", new_type="number"
)


def find_slowdowns(
    routes: RouteTable, criteria: Criteria, accept_rules: AcceptRules, used_rules: set[int]
) -> list[Finding]:
    """Returns a finding for each pool and status with significantly slower routes. Also adds to `used_rules`."""
    if (limit := criteria.max_latency_ratio) is None:
        return []
    slow: defaultdict[tuple[str, Status], dict[str, int | None]] = defaultdict(dict)
    for (pool, route), counts in routes.counts.items():
        latency = counts.timings.latency()
        if (
            latency
            and (latency.ratio_low or 0) > limit
            and latency.new_p50_ms - latency.base_p50_ms >= criteria.min_slowdown_ms
        ):
            rule = accept_rules.find_rule(
                pool, RoutePattern.parse(route), _SLOWER.fingerprint(pool), _slowdown(route, latency)
            )
            slow[pool, "issue" if rule is None else "accepted"][route] = rule
            used_rules.update(() if rule is None else (rule,))
    findings = []
    for (pool, status), rule_by_route in slow.items():
        worst, latency = sort_by_slowdown(routes, pool, rule_by_route)[0]
        if (rule := rule_by_route[worst]) is not None:
            reason = accept_rules.rules[rule].reason
        else:
            reason = (
                f"{worst} takes {latency.ratio:g} times as long on N+1 (95% interval {latency.ratio_low:g} to "
                f"{latency.ratio_high:g}), and max_slowdown_percent is {criteria.max_slowdown_percent:g}."
            )
        pairs = Counter({route: routes.counts[pool, route].timings.count_slower_than(limit) for route in rule_by_route})
        severity: Severity = "high" if latency.ratio >= 2 else "medium"
        finding = new_finding(_SLOWER.fingerprint(pool), pool, _SLOWER, status, severity, pairs, reason)
        edits = [
            SeenEdit(kind=edit.kind, text=str(edit), label=route, times=pairs[route])
            for route, timed in sort_by_slowdown(routes, pool, rule_by_route)
            for edit in explain(_slowdown(route, timed)).levels[0]
        ]
        findings.append(replace(finding, edits=edits))
    return findings


def _slowdown(route: str, latency: Latency) -> Difference:
    """An accepted slowdown holds until the low end of a later interval passes the high end of this one."""
    highest = math.ceil(10 * (latency.ratio_high or latency.ratio)) / 10
    return replace(_SLOWER, base=latency.ratio_low, new=highest, place=replace(_LATENCY, label=route))


def sort_by_slowdown(routes: RouteTable, pool: str, names: Iterable[str]) -> list[tuple[str, Latency]]:
    """Returns the named routes with their latencies. The route with the largest slowdown comes first."""
    timed = [(name, latency) for name in names if (latency := routes.counts[pool, name].timings.latency())]
    return sorted(timed, key=lambda item: (-item[1].ratio, item[0]))
