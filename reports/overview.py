"""Builds the parts that every output shares: the verdict, the evidence for it, and the order of the findings."""

from collections import Counter
from typing import NamedTuple

from neo.causes import causes_of
from neo.delta import BlindSpot, BlindSpotKind, Cause, Delta, Finding, Latency, Status, Totals
from neo.text.formatting import SIDE_NAMES, count, percent, shorten

VERDICT_LABELS = {"pass": "Pass", "issues": "Potential issues", "inconclusive": "Inconclusive"}
OUTCOME_LABELS = {
    "issue": "with issues",
    "uncompared": "uncompared",
    "accepted": "accepted",
    "noise": "noise only",
    "identical": "identical",
}
BLIND_SPOT_LABELS: dict[BlindSpotKind, str] = {
    "no_history": "No earlier delta",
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
    "limit": "Limit reached",
    "skipped": "Behind an accepted change",
}
_MAX_REASONS = 10
_SLOWER_RATIO = 1.2
_SLOWER_MS = 5


class SideSummary(NamedTuple):
    name: str
    builds: list[str]
    hosts: list[str]


class Issue(NamedTuple):
    """A cause whose status is `issue`, with its findings. The most important finding comes first."""

    cause: Cause
    findings: list[Finding]

    @property
    def is_one_finding(self) -> bool:
        return len(self.findings) == 1 and not self.cause.edits

    @property
    def name(self) -> str:
        """What to give `neo accept`."""
        return self.findings[0].fingerprint if self.is_one_finding else self.cause.id

    @property
    def is_new(self) -> bool | None:
        """A cause that spreads to another place is not new."""
        return None if self.findings[0].is_new is None else all(each.is_new for each in self.findings)


def issues_by_cause(delta: Delta) -> list[Issue]:
    findings = {finding.fingerprint: finding for finding in with_status(delta, "issue")}
    causes = [cause for cause in causes_of(delta) if cause.status == "issue"]
    issues = (Issue(cause, [findings[name] for name in cause.fingerprints if name in findings]) for cause in causes)
    return [issue for issue in issues if issue.findings]


def headline(delta: Delta) -> str:
    if delta.verdict == "pass":
        return f"Pass: no issues in {count(delta.totals.pairs, 'pair')}"
    if delta.verdict == "inconclusive":
        return "Inconclusive: not enough evidence to judge"
    issues = issues_by_cause(delta)
    return count(len(issues), "potential issue") if issues else VERDICT_LABELS["issues"]


def advice(delta: Delta) -> str:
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
            "issues": f"N+1 differs from N in {delta.totals.issue:,} of {count(delta.totals.pairs, 'pair')}.",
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


def evidence(totals: Totals) -> str:
    parts = ", ".join(f"{pairs:,} {OUTCOME_LABELS[outcome]}" for outcome, pairs in outcomes(totals).items())
    pairs = count(totals.pairs, "pair") + (f": {parts}" if parts else "")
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


def is_slower(latency: Latency | None) -> bool:
    """Whether a route is slow enough to be marked in the report. This does not depend on `[criteria]`."""
    if latency is None or latency.ratio_low is None:
        return False
    return latency.ratio_low > _SLOWER_RATIO and latency.new_p50_ms - latency.base_p50_ms >= _SLOWER_MS


def describe_blind_spot(spot: BlindSpot) -> str:
    return f"{BLIND_SPOT_LABELS[spot.kind]} ({spot.count:,}): {shorten(spot.cause, 300)}"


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


def describe_severities(issues: list[Issue]) -> str:
    counts = Counter(shorten(each.cause.severity, 10) for each in issues)
    parts = [f"{amount:,} {severity}" for severity, amount in counts.items()]
    new = sum(bool(each.is_new) for each in issues)
    has_history = any(each.is_new is not None for each in issues)
    return ", ".join(parts) + (f"; {f'{new:,}' if new else 'none'} new since the last run" if has_history else "")


def describe_history(delta: Delta) -> str:
    """Count the issues by what has become of them since the `--after` delta. The text is empty without one."""
    issues = issues_by_cause(delta)
    counts = {
        "new": sum(each.is_new is True for each in issues),
        "still there": sum(each.is_new is False for each in issues),
        "unconfirmed": len(delta.unconfirmed),
        "fixed": len(delta.fixed),
    }
    return ", ".join(f"{amount:,} {state}" for state, amount in counts.items() if amount)


def describe_progress(issue: Finding) -> str:
    """Say how far an unconfirmed issue is from being cleared."""
    waiting = [recheck for recheck in issue.rechecks if recheck.route in issue.routes]
    clean, needed = sum(each.clean for each in waiting), sum(each.needed for each in waiting)
    return f"{clean:,} of the {count(needed, 'clean pair')} that would clear it"


def with_status(delta: Delta, status: Status) -> list[Finding]:
    return [finding for finding in delta.findings if finding.status == status]
