"""What every output says first: the verdict, the evidence for it, and the findings in reading order."""

from collections import Counter
from typing import NamedTuple

from neo.delta import BlindSpot, BlindSpotKind, Delta, Finding, Latency, Status, Totals
from neo.text.formatting import SIDE_NAMES, count, percent, shorten

VERDICTS = {"pass": "Pass", "issues": "Potential issues", "inconclusive": "Inconclusive"}
OUTCOMES = {
    "issue": "with issues",
    "uncompared": "uncompared",
    "accepted": "accepted",
    "noise": "noise only",
    "identical": "identical",
}
BLIND_SPOTS: dict[BlindSpotKind, str] = {
    "damaged": "Damaged segments",
    "dropped": "Dropped",
    "unpaired": "Records unpaired",
    "late": "Records late",
    "uncompared": "Pairs uncompared",
    "withheld": "Bodies withheld",
    "masking": "Masked values",
    "noisy": "Too noisy to judge",
    "fallback": "Content not understood",
    "few_pairs": "Too few pairs",
    "visual": "Not rendered",
    "limit": "Past a limit",
}
_MOST_REASONS = 10
_SLOWER_RATIO = 1.2
_SLOWER_MS = 5


class Side(NamedTuple):
    name: str
    builds: list[str]
    hosts: list[str]


def headline(delta: Delta) -> str:
    if delta.verdict == "pass":
        return f"Pass: no issues in {count(delta.totals.pairs, 'pair')}"
    if delta.verdict == "inconclusive":
        return "Inconclusive: not enough evidence to judge"
    issues = with_status(delta, "issue")
    return count(len(issues), "potential issue") if issues else VERDICTS["issues"]


def advice(delta: Delta) -> str:
    if delta.verdict == "issues":
        return "Fix or accept each one before you ship N+1."
    if delta.verdict == "inconclusive":
        return "Do not ship on this run. Fix the cause and compare again."
    if delta.totals.pending > delta.totals.pairs:
        return "Most requests still wait for their other side. Compare again before you ship N+1."
    return (
        "Read the blind spots before you ship N+1."
        if delta.blind_spots
        else "Nothing here stands against shipping N+1."
    )


def reasons(delta: Delta) -> list[str]:
    shown = [shorten(reason, 600) for reason in delta.reasons[:_MOST_REASONS]]
    if left_out := len(delta.reasons) - len(shown):
        shown.append(f"The delta has {count(left_out, 'more reason')}.")
    if shown:
        return shown
    if not delta.totals.pairs:
        return ["No request was recorded on both sides in this window."]
    return [
        {
            "pass": "No difference is left once noise and accepted changes are set aside.",
            "issues": f"N+1 differs from N in {delta.totals.issue:,} of {count(delta.totals.pairs, 'pair')}.",
            "inconclusive": "Too much of the traffic could not be compared.",
        }[delta.verdict]
    ]


def outcomes(totals: Totals) -> dict[str, int]:
    """How the pairs divide, the worst first."""
    return {outcome: pairs for outcome in OUTCOMES if (pairs := getattr(totals, outcome))}


def gaps(totals: Totals) -> list[str]:
    """What is not among the pairs, and what came late."""
    return [f"{amount:,} {gap}" for gap in ("unpaired", "lost", "pending", "late") if (amount := getattr(totals, gap))]


def evidence(totals: Totals) -> str:
    parts = ", ".join(f"{pairs:,} {OUTCOMES[outcome]}" for outcome, pairs in outcomes(totals).items())
    pairs = count(totals.pairs, "pair") + (f": {parts}" if parts else "")
    return "; ".join(filter(None, [pairs, ", ".join(gaps(totals))]))


def sides(delta: Delta) -> list[Side]:
    """Each side's builds and hosts, in the pools that clients call."""
    at_entry = [each for each in delta.deployments if each.pool in delta.entry_pools] or delta.deployments
    found = []
    for side, name in SIDE_NAMES.items():
        if deployments := [each for each in at_entry if each.side == side]:
            builds = dict.fromkeys(build for each in deployments for build in each.builds)
            hosts = dict.fromkeys(host for each in deployments for host in each.hosts if host)
            found.append(Side(name, list(builds), list(hosts)))
    return found


def is_slower(latency: Latency | None) -> bool:
    """Worth a mark, whatever the criteria say."""
    if latency is None or latency.ratio_low is None:
        return False
    return latency.ratio_low > _SLOWER_RATIO and latency.new_p50_ms - latency.base_p50_ms >= _SLOWER_MS


def blind_spot(spot: BlindSpot) -> str:
    return f"{BLIND_SPOTS[spot.kind]} ({spot.count:,}): {shorten(spot.cause, 300)}"


def coverage(delta: Delta) -> str:
    if not delta.coverage:
        return f"The tests never send {count(len(delta.uncovered), 'use case')} that production has"
    missing = delta.coverage.use_cases - delta.coverage.covered
    if not missing:
        return f"The tests cover every use case that production has ({delta.coverage.use_cases:,})"
    return (
        f"The tests never send {missing:,} of production's {count(delta.coverage.use_cases, 'use case')}, "
        f"{percent(1 - delta.coverage.covered_share)} of its traffic"
    )


def severities(issues: list[Finding]) -> str:
    tally = Counter(shorten(each.severity, 10) for each in issues)
    parts = [f"{amount:,} {severity}" for severity, amount in tally.items()]
    new = sum(bool(each.is_new) for each in issues)
    has_history = any(each.is_new is not None for each in issues)
    return ", ".join(parts) + (f"; {f'{new:,}' if new else 'none'} new since the last run" if has_history else "")


def with_status(delta: Delta, status: Status) -> list[Finding]:
    return [finding for finding in delta.findings if finding.status == status]


def together(findings: list[Finding]) -> list[list[Finding]]:
    """The findings in the delta's order, but with those of one group behind the worst of them."""
    groups: dict[str | int, list[Finding]] = {}
    for index, finding in enumerate(findings):
        groups.setdefault(finding.group or index, []).append(finding)
    return list(groups.values())
