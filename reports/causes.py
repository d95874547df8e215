"""Joins a delta's causes with their findings, and says what has become of them since the last run."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from neo.causes import causes_of, find_causes
from neo.delta import Cause, Delta, Finding, Status
from neo.text.formatting import count, short_list, shorten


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
    def earlier_name(self) -> str:
        """A fixed cause keeps the name that it had. `neo accept` knows an unconfirmed one only by its fingerprints."""
        return short_list(self.cause.fingerprints) if self.findings[0].rechecks else self.name

    @property
    def following(self) -> list[Finding]:
        """The findings that show only after N+1 has diverged by another one of this cause."""
        later = [each for each in self.findings if each.follows and not each.signed_out]
        own = set(self.cause.fingerprints) if later else ()
        return [each for each in later if each.follows in own]

    @property
    def is_in_visits(self) -> bool:
        return any(example.step is not None for each in self.findings for example in each.examples)

    @property
    def is_signed_out(self) -> bool:
        return any(each.signed_out and not each.follows for each in self.findings)

    @property
    def is_new(self) -> bool | None:
        """A cause that spreads to another place is not new."""
        return None if self.findings[0].is_new is None else all(each.is_new for each in self.findings)


def with_status(delta: Delta, status: Status) -> list[Finding]:
    return [finding for finding in delta.findings if finding.status == status]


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
    return [
        Issue(cause, [replace(finding, examples=[]) for finding in findings])  # They only served the title.
        for cause, findings in group_as_issues(delta.fixed)
        if (cause.id in still_open) == partly
    ]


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
