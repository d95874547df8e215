"""Makes the `[[accept]]` rule for a finding, and says what that rule does and does not cover."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from neo.causes import causes_of
from neo.delta import Cause, Delta, Finding
from neo.edit import EXACT_KINDS
from neo.errors import NeoError
from neo.rules.judging import OTHER_ROUTE
from neo.rules.write_accept import NewRule, write_rules

SEVERAL_CAUSES = "This finding stands in several causes, and this rule accepts all. A cause's id accepts only one."
_MANY_ROUTES = 3
_MASKED_ON_BOTH_SIDES = re.compile(r"\{[a-z]+\}.* became .*\{[a-z]+\}")


def accept_findings(
    delta: Delta, fingerprints: Sequence[str], reason: str, path: Path, expires: date | None,
    *, all_routes: bool = False, any_value: bool = False,
) -> tuple[list[str], list[str]]:  # fmt: skip
    """Add or renew a rule for each finding. Return the rules' text, and notes for the user."""
    if not reason.strip():
        raise NeoError("the reason is empty: say why this difference is fine")
    requested = dict.fromkeys(given.strip().lower() for given in fingerprints)
    causes = {cause.id: cause for cause in causes_of(delta)}
    found: defaultdict[str, list[Finding]] = defaultdict(list)
    for given in requested:
        for finding in _findings_of(causes[given], delta) if given in causes else _find_findings(delta, given):
            found[finding.fingerprint].append(finding)
    aliases = [given for given in requested if given not in found and given not in causes]
    rules = [
        rule_for(each, reason.strip(), expires, all_routes=all_routes, any_value=any_value) for each in found.values()
    ]
    notes = [
        f"{name}: {warning}"
        for name, findings in found.items()
        for finding in findings
        for warning in warnings_about(finding, any_value=any_value)
    ]
    if (
        routes := max((len(rule.routes) for rule in rules if OTHER_ROUTE not in rule.routes), default=0)
    ) >= _MANY_ROUTES:
        notes.append(
            f"A change that showed on {routes:,} routes may be on more, as a footer is, and it stays an issue there. "
            "To accept it everywhere, run this again with --all-routes."
        )
    shared = issues_in_several_causes(causes.values())
    notes += [f"{given}: {SEVERAL_CAUSES}" for given in requested if given in shared]
    notes += [f"{alias}: These rules take the place of any rule for this fingerprint." for alias in aliases]
    return write_rules(path, rules, outdated=aliases), list(dict.fromkeys(notes))


def issues_in_several_causes(causes: Iterable[Cause]) -> set[str]:
    """Return their fingerprints."""
    return {name for cause in causes if cause.status == "issue" for name in cause.edits}


def list_issues(delta: Delta) -> list[Finding]:
    """Earlier issues that are still unconfirmed count too."""
    return [finding for finding in delta.findings if finding.status == "issue"] + delta.unconfirmed


def _find_findings(delta: Delta, fingerprint: str) -> list[Finding]:
    """Return what to accept. An alias stands for the findings that its rule accepts.

    One fingerprint can be an issue on some routes, and accepted or noise on others. Its issues then come first.
    """
    findings = delta.findings + delta.unconfirmed
    own = [finding for finding in findings if finding.fingerprint == fingerprint]
    aliased = [finding for finding in findings if fingerprint in finding.aliases]
    chosen = [each for each in own if each.status in ("issue", "undecided")]
    chosen = chosen or own + [each for each in aliased if each.status == "accepted"]
    chosen = chosen or [each for each in aliased if each.status == "issue"]
    if not chosen:
        close = difflib.get_close_matches(
            fingerprint[:64], [*(each.fingerprint for each in findings), *(each.id for each in delta.causes)], n=1
        )
        hint = f"did you mean {close[0]}?" if close else "copy one from its report"
        raise NeoError(f'the delta has no finding or cause with the id "{fingerprint}": {hint}')
    return chosen


def _findings_of(cause: Cause, delta: Delta) -> Iterator[Finding]:
    """Yield the cause's findings, without the edits that belong to other causes.

    What follows a divergence gets no rule. It is uncompared once the divergence is accepted, and an issue elsewhere.
    """
    for finding in delta.findings:
        is_own = finding.fingerprint in cause.fingerprints and finding.follows not in cause.fingerprints
        if finding.status == cause.status and is_own:
            own = cause.edits.get(finding.fingerprint)
            yield replace(finding, edits=[edit for edit in finding.edits if own is None or edit.text in own])


def rule_for(
    findings: Sequence[Finding], reason: str, expires: date | None, *, all_routes: bool = False, any_value: bool = False
) -> NewRule:
    """Make one rule for findings with one fingerprint."""
    routes = () if all_routes else tuple(dict.fromkeys(route for each in findings for route in each.routes))
    edits = () if any_value else tuple(dict.fromkeys(edit.text for each in findings for edit in each.edits))
    return NewRule(findings[0].fingerprint, findings[0].path, routes, edits, reason, expires)


def warnings_about(finding: Finding, *, any_value: bool = False) -> Iterator[str]:
    """Say where a rule for this finding would accept more, or less, than a reader expects."""
    if OTHER_ROUTE in finding.routes:
        yield f"This rule applies to every route, because it names {OTHER_ROUTE}."
    if any_value:
        if finding.comparator == "html" and any(edit.label for edit in finding.edits):
            yield "This rule applies at every label with this path, such as all columns of a table."
        return
    if not finding.edits:
        yield "This rule accepts any value, because the delta lists no edits for this finding."
    elif finding.has_more_edits:
        yield (
            "There are too many different changes to list, so this rule leaves some of them an issue. "
            "To accept any value here, add --any-value."
        )
    elif any(edit.kind in EXACT_KINDS for edit in finding.edits) and finding.comparator != "status":
        yield "This rule accepts only the exact changes seen. To accept any value here, add --any-value."
    if any(_MASKED_ON_BOTH_SIDES.search(edit.text) for edit in finding.edits):
        yield "A masked value changed, so this rule accepts any other masked value in its place."
