"""Builds the parts that every output shares: the verdict, the evidence for it, and the order of the findings."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from neo.causes import causes_of, find_causes
from neo.delta import BlindSpot, BlindSpotKind, Cause, Delta, Finding, Latency, Status, Totals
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
BLIND_SPOT_LABELS: dict[BlindSpotKind, str] = {
    "no_history": "No earlier delta",
    "damaged": "Damaged segments",
    "dropped": "Dropped",
    "unpaired": "Records unpaired",
    "late": "Records late",
    "uncompared": "Pairs uncompared",
    "withheld": "Bodies withheld",
    "masking": "Masked values",
    "mapped": "Mapped values",
    "drift": "Drifted data",
    "noisy": "Too noisy to judge",
    "read_from": "Answered from --read-from",
    "fallback": "Content not understood",
    "few_pairs": "Too few pairs",
    "visual": "Not rendered",
    "limit": "Limit reached",
    "skipped": "Behind an accepted change",
}
_BLIND_SPOT_UNITS: dict[BlindSpotKind, str] = {
    "no_history": "file",
    "damaged": "segment",
    "dropped": "request",
    "unpaired": "request",
    "drift": "difference",
    "noisy": "difference",
    "few_pairs": "route",
    "visual": "finding",
}
"""The other kinds count pairs."""
_USUAL_MAX_PLACES = 20
_MAX_PLACES: dict[BlindSpotKind, int] = {"visual": 10}
"""How many places of a blind spot a delta keeps."""
_MAX_REASONS = 10
_SLOWER_RATIO = 1.2
_SLOWER_MS = 5


class SideSummary(NamedTuple):
    name: str
    builds: list[str]
    hosts: list[str]


class Issue(NamedTuple):
    """A cause with its findings. The most important finding comes first."""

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
    def following(self) -> list[Finding]:
        """The findings that show only after N+1 has diverged by another one of this cause."""
        later = [each for each in self.findings if each.follows and not each.signed_out]
        own = set(self.cause.fingerprints) if later else ()
        return [each for each in later if each.follows in own]

    @property
    def is_signed_out(self) -> bool:
        return any(each.signed_out and not each.follows for each in self.findings)

    @property
    def is_new(self) -> bool | None:
        """A cause that spreads to another place is not new."""
        return None if self.findings[0].is_new is None else all(each.is_new for each in self.findings)


def issues_by_cause(delta: Delta, status: Status = "issue") -> list[Issue]:
    return _with_findings([cause for cause in causes_of(delta) if cause.status == status], with_status(delta, status))


def group_as_issues(findings: Sequence[Finding]) -> list[Issue]:
    """Group findings of any status into the causes that they make, or once made, as issues."""
    return _with_findings(find_causes([replace(finding, status="issue") for finding in findings]), findings)


def _with_findings(causes: Iterable[Cause], findings: Iterable[Finding]) -> list[Issue]:
    by_name = {finding.fingerprint: finding for finding in findings}
    issues = (Issue(cause, [by_name[name] for name in cause.fingerprints if name in by_name]) for cause in causes)
    return [issue for issue in issues if issue.findings]


def fixed_causes(delta: Delta, *, partly: bool = False) -> list[Issue]:
    """A cause that is still there or unconfirmed at other places is only partly fixed."""
    if not delta.fixed:
        return []
    still_open = {issue.cause.id for issue in issues_by_cause(delta) + group_as_issues(delta.unconfirmed)}
    return [issue for issue in group_as_issues(delta.fixed) if (issue.cause.id in still_open) == partly]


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
    return ". ".join(_describe_traffic(*each) for each in split_traffic(delta))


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


def describe_blind_spots(delta: Delta, limit: int) -> list[str]:
    """The pool is named if several have blind spots, which may otherwise read alike."""
    pools = {spot.pool for spot in delta.blind_spots if spot.pool}
    sentences = []
    for spot in delta.blind_spots[:limit]:
        place = f" in the pool {shorten(spot.pool, 60)}" if spot.pool and len(pools) > 1 else ""
        amount = count(spot.count, unit_of(spot))
        sentences.append(f"{BLIND_SPOT_LABELS[spot.kind]} ({amount}{place}): {shorten(spot.cause, 300)}")
    return sentences


def unit_of(spot: BlindSpot) -> str:
    return shorten(spot.unit, 20) or _BLIND_SPOT_UNITS.get(spot.kind, "pair")


def describe_cut(spot: BlindSpot) -> str:
    """Say that the list of a blind spot's places is not whole, if that is or may be so."""
    listed = min(len(spot.where), _MAX_PLACES.get(spot.kind, _USUAL_MAX_PLACES))
    if unit_of(spot) == "route":
        return f"Only the first {listed} of these {spot.count:,} routes are listed." if 0 < listed < spot.count else ""
    is_full = listed == _MAX_PLACES.get(spot.kind, _USUAL_MAX_PLACES)
    return f"Only the first {listed} places are listed, and there may be more." if is_full else ""


def summarize_blind_spots(delta: Delta) -> list[str]:
    """Name each kind once, such as "too few pairs (22 routes)". One pair may be in several spots of a kind."""
    by_kind: dict[BlindSpotKind, list[BlindSpot]] = {}
    for spot in delta.blind_spots:
        by_kind.setdefault(spot.kind, []).append(spot)
    return [
        f"{BLIND_SPOT_LABELS[kind].lower()} "
        f"({count(len(spots), 'cause') if spots[1:] else count(spots[0].count, unit_of(spots[0]))})"
        for kind, spots in by_kind.items()
    ]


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


def describe_severities(issues: list[Issue]) -> str:
    counts = Counter(shorten(each.cause.severity, 10) for each in issues)
    parts = [f"{amount:,} {severity}" for severity, amount in counts.items()]
    return ", ".join(parts)


def count_by_state(delta: Delta) -> dict[str, int]:
    """Count the causes by what has become of them since the `--after` delta. There are none without one."""
    issues = issues_by_cause(delta)
    counts = {
        "new": sum(each.is_new is True for each in issues),
        "still there": sum(each.is_new is False for each in issues),
        "unconfirmed": len(group_as_issues(delta.unconfirmed)),
        "fixed": len(fixed_causes(delta)),
    }
    return {state: amount for state, amount in counts.items() if amount}


def describe_history(delta: Delta) -> str:
    return ", ".join(f"{amount:,} {state}" for state, amount in count_by_state(delta).items())


def describe_progress(*issues: Finding) -> str:
    """Say how far an unconfirmed issue is from being cleared."""
    rechecks = [recheck for issue in issues for recheck in issue.rechecks if recheck.route in issue.routes]
    # One pair counts for every finding on its route, so only the finding that lacks the most is added up.
    waiting = {each.route: each for each in sorted(rechecks, key=lambda each: each.needed - each.clean)}.values()
    clean, needed = sum(each.clean for each in waiting), sum(each.needed for each in waiting)
    return f"{clean:,} of the {count(needed, 'clean pair')} that would clear it"


def with_status(delta: Delta, status: Status) -> list[Finding]:
    return [finding for finding in delta.findings if finding.status == status]
