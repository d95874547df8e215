"""Builds the parts that every output shares: the verdict, the evidence for it, and what was not judged."""

from typing import NamedTuple

from neo.delta import Delta, Latency, Totals
from neo.reports.causes import issues_by_cause
from neo.text.formatting import SIDE_NAMES, count, percent, shorten
from neo.text.traffic import Traffic, all_pairs, pairs_with_issues, split_totals

VERDICT_LABELS = {"pass": "Pass", "issues": "Potential issues", "inconclusive": "Inconclusive"}
OUTCOME_LABELS = {
    "issue": "with issues",
    "uncompared": "uncompared",
    "accepted": "accepted",
    "noise": "noise only",
    "identical": "identical",
}
_MAX_REASONS = 10
_SLOWER_RATIO = 1.2
_SLOWER_MS = 5


class SideSummary(NamedTuple):
    name: str
    builds: list[str]
    hosts: list[str]


def split_traffic(delta: Delta) -> list[Traffic]:
    return split_totals(delta.totals, delta.totals_by_pool, delta.entry_pools)


def headline(delta: Delta) -> str:
    if delta.verdict == "pass":
        return f"Pass: no issues in {all_pairs(split_traffic(delta))}"
    if delta.verdict == "inconclusive":
        return "Inconclusive: not enough evidence to judge"
    issues = issues_by_cause(delta)
    return count(len(issues), "potential issue") if issues else VERDICT_LABELS["issues"]


def advice(delta: Delta) -> str:
    if delta.warnings:
        return "Read the warning first: the set-up may be at fault."
    if delta.verdict == "issues":
        return "Fix or accept each one before you ship N+1."
    if delta.verdict == "inconclusive":
        return "Do not ship on this run. Fix the cause and compare again."
    if delta.totals.pending > delta.totals.pairs:  # Only a delta of an earlier release passes like this.
        return "Most requests have a record from only one side so far. Compare again before you ship N+1."
    return (
        "Read the blind spots before you ship N+1." if delta.blind_spots else "Nothing in this run blocks shipping N+1."
    )


def reasons(delta: Delta) -> list[str]:
    shown = [shorten(reason, 600) for reason in delta.reasons[:_MAX_REASONS]]
    if omitted := len(delta.reasons) - len(shown):
        shown.append(f"The delta file has {count(omitted, 'more reason')}.")
    if shown:
        return shown
    if not delta.totals.pairs:
        return ["No request was recorded on both sides in this window."]
    return [
        {
            "pass": "There are no differences other than noise and accepted changes.",
            "issues": f"N+1 differs from N in {pairs_with_issues(split_traffic(delta))}.",
            "inconclusive": "Too much of the traffic could not be compared.",
        }[delta.verdict]
    ]


def outcomes(totals: Totals) -> dict[str, int]:
    """Return the number of pairs with each outcome, the worst outcome first."""
    return {outcome: pairs for outcome in OUTCOME_LABELS if (pairs := getattr(totals, outcome))}


def missing_counts(totals: Totals) -> list[str]:
    """Describe the requests that are in no pair, and the records that arrived late."""
    return [
        f"{amount:,} {kind}" for kind in ("unpaired", "lost", "pending", "late") if (amount := getattr(totals, kind))
    ]


def evidence(delta: Delta) -> str:
    sentences = [*(_describe_traffic(*each) for each in split_traffic(delta)), describe_overlap(delta)]
    return ". ".join(filter(None, sentences))


def describe_overlap(delta: Delta) -> str:
    """Say why the blind spots list more uncompared pairs than the totals, in which a pair counts only once."""
    listed = sum(spot.count for spot in delta.blind_spots if spot.kind == "uncompared")
    both = min(listed - delta.totals.uncompared, delta.totals.issue)
    return f"The blind spots also list {count(both, 'pair')} with issues as uncompared" if both > 0 else ""


def _describe_traffic(unit: str, totals: Totals) -> str:
    parts = ", ".join(f"{pairs:,} {OUTCOME_LABELS[outcome]}" for outcome, pairs in outcomes(totals).items())
    pairs = count(totals.pairs, unit) + (f": {parts}" if parts else "")
    return "; ".join(filter(None, [pairs, ", ".join(missing_counts(totals))]))


def sides(delta: Delta) -> list[SideSummary]:
    """Return each side's builds and hosts in the entry pools."""
    at_entry = [each for each in delta.deployments if each.pool in delta.entry_pools] or delta.deployments
    found = []
    for side, name in SIDE_NAMES.items():
        if deployments := [each for each in at_entry if each.side == side]:
            builds = dict.fromkeys(build for each in deployments for build in each.builds)
            hosts = dict.fromkeys(host for each in deployments for host in each.hosts if host)
            found.append(SideSummary(name, list(builds), list(hosts)))
    return found


def has_latency(delta: Delta) -> bool:
    return any(route.latency for route in delta.routes)


def is_slower(latency: Latency | None) -> bool:
    """Whether a route is slow enough to be marked in the report. This does not depend on `[criteria]`."""
    if latency is None or latency.ratio_low is None:
        return False
    return latency.ratio_low > _SLOWER_RATIO and latency.new_p50_ms - latency.base_p50_ms >= _SLOWER_MS


def describe_unjudged(delta: Delta) -> list[str]:
    """Name the optional checks that this run did not make."""
    sentences = []
    if delta.is_latency_judged is not None and delta.totals.pairs and not has_latency(delta):
        sentences.append("Latency was not measured: no pair has comparable times, as in the sandbox.")
    elif delta.is_latency_judged is False:
        slower = sum(is_slower(route.latency) for route in delta.routes)
        though = f", though {count(slower, 'route is', 'routes are')} slower" if slower else ""
        sentences.append(f"Latency was not judged{though}: max_slowdown_percent is not set.")
    if not (delta.coverage or delta.uncovered):
        sentences.append("Test coverage was not judged: --covered-by was not given.")
    return sentences


def describe_coverage(delta: Delta) -> str:
    if not delta.coverage:
        return f"The tests never send {count(len(delta.uncovered), 'use case')} that production has"
    missing = delta.coverage.use_cases - delta.coverage.covered
    if not missing:
        return f"The tests cover every use case that production has ({delta.coverage.use_cases:,})"
    return (
        f"The tests never send {missing:,} of production's {count(delta.coverage.use_cases, 'use case')}, "
        f"{percent(1 - delta.coverage.covered_share)} of its traffic"
    )
