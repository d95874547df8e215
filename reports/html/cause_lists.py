"""Renders the lists of causes and findings, and gives each row its anchors.

A link must outlast a change of status. So the anchors that a finding and its cause have as an issue,
`issue-FINGERPRINT` and `cause-ID`, go to the first row that shows them in any list.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from neo.delta import Delta, Finding, Status
from neo.reports import causes
from neo.reports.causes import Issue
from neo.reports.html.history import Sighting, history_of
from neo.reports.html.paging import LATER_PAGE, Entry, PageLimit, split_into_pages

_FIRST_PART, _FIRST_COSMETIC_PART = PageLimit(20, 140_000), PageLimit(10, 30_000)
"""How much of a cause stands in its first row, if its list needs several pages. That leaves room for other causes."""
_STATES = {True: "new", False: "still there", None: ""}


class Row(NamedTuple):
    """A line that the reader can open or filter: a finding, or a cause with several."""

    anchor: str
    section: str
    """The finding's status, or `unconfirmed` or `fixed`."""
    findings: list[Finding]
    severity: str
    state: str = ""
    """What has become of it since the last run."""
    cause_id: str = ""
    other_anchors: tuple[str, ...] = ()
    history: tuple[Sighting, ...] = ()

    @property
    def permalink(self) -> str:
        lasting = (anchor for anchor in self.other_anchors if anchor.startswith("issue-"))
        return f"index.html#{next(lasting, self.anchor)}"

    @property
    def is_earlier(self) -> bool:
        """Whether its counts are those of an earlier run."""
        return self.section in ("unconfirmed", "fixed")


class CauseLists:
    """Read the lists of issues first, since the first row to ask for an anchor gets it."""

    def __init__(self, delta: Delta, macros: Any) -> None:
        self._delta, self._macros = delta, macros
        self._issues = causes.issues_by_cause(delta)
        self._taken: set[str] = set()
        self.rows: dict[str, Row] = {}
        """Maps the anchor of each finding that has been rendered to its row."""

    def issues(self) -> Iterator[Entry]:
        issues = [each for each in self._issues if not each.cause.is_cosmetic]
        return self._list("issue", _by_state(issues), has_headings=True)

    def cosmetic(self) -> Iterator[Entry]:
        issues = [each for each in self._issues if each.cause.is_cosmetic]
        return self._list("issue", _by_state(issues))

    def accepted(self) -> Iterator[Entry]:
        """An accepted cause has another id in the delta, so it is made again with the id that links know."""
        return self._list("accepted", {"": causes.group_as_issues(causes.with_status(self._delta, "accepted"))})

    def unconfirmed(self) -> Iterator[Entry]:
        return self._list("unconfirmed", {"unconfirmed": causes.group_as_issues(self._delta.unconfirmed)})

    def fixed(self) -> Iterator[Entry]:
        by_state = {
            "fixed": causes.fixed_causes(self._delta),
            "partly fixed": causes.fixed_causes(self._delta, partly=True),
        }
        return self._list("fixed", by_state)

    def findings(self, status: Status) -> Iterator[Entry]:
        for finding in causes.with_status(self._delta, status):
            row = Row("", status, [finding], status, history=tuple(history_of([finding], status, self._delta)))
            yield self._finding(finding, row)

    def _list(self, section: str, by_state: dict[str, list[Issue]], *, has_headings: bool = False) -> Iterator[Entry]:
        for state, issues in by_state.items():
            if has_headings and issues and state:
                yield Entry(self._macros.subheading(state, len(issues)), 0)
            yield from (self._cause(issue, section, state) for issue in issues)

    def _cause(self, issue: Issue, section: str, state: str) -> Entry:
        """Render a cause whole, and also in parts if it is large."""
        cause = issue.cause
        severity = cause.severity if section == "issue" else section
        history = tuple(history_of(issue.findings, section, self._delta))
        row = Row("", section, issue.findings, severity, state, cause.id, history=history)
        permanent = f"cause-{_anchor_name(cause.id)}"
        if issue.is_one_finding:
            return self._finding(issue.findings[0], row._replace(other_anchors=self._take(permanent)), issue)
        inside = [self._finding(each, row._replace(history=()), issue) for each in issue.findings]
        [first] = self._take(permanent) or [f"{permanent}-{section}"]

        def render(entries: list[Entry], anchor: str, next_anchor: str = "") -> Entry:
            findings = [entry.html for entry in entries]
            html = self._macros.cause(issue, row._replace(anchor=anchor), findings, anchor != first, next_anchor)
            return Entry(html, len(entries), part_of=first)

        first_part = _FIRST_COSMETIC_PART if cause.is_cosmetic else _FIRST_PART
        parts = list(filter(None, split_into_pages(inside, first_part, LATER_PAGE)))
        if len(parts) == 1:
            return render(inside, first)
        anchors = [first, *(f"{first}-{number}" for number in range(2, len(parts) + 1))]
        return render(inside, first)._replace(parts=tuple(map(render, parts, anchors, [*anchors[1:], ""])))

    def _finding(self, finding: Finding, row: Row, issue: Issue | None = None) -> Entry:
        """A finding that stands in several causes is shown under the first, and the others link to it."""
        name = _anchor_name(finding.fingerprint)
        anchor = f"{row.section}-{name}"
        if issue and anchor in self.rows:
            row = self._remember(row._replace(anchor=f"{anchor}-in-{_anchor_name(row.cause_id)}", findings=[finding]))
            return Entry(self._macros.link_to(finding, row, anchor, issue.cause.edits.get(finding.fingerprint, [])))
        others = tuple(each for each in (*self._take(f"issue-{name}"), *row.other_anchors) if each != anchor)
        row = self._remember(row._replace(anchor=anchor, findings=[finding], other_anchors=others))
        return Entry(self._macros.finding(finding, row, issue))

    def _take(self, anchor: str) -> tuple[str, ...]:
        """Return the anchor if no row has it yet, and otherwise nothing."""
        free = () if anchor in self._taken else (anchor,)
        self._taken.add(anchor)
        return free

    def _remember(self, row: Row) -> Row:
        self.rows[row.anchor] = row
        return row


def _by_state(issues: list[Issue]) -> dict[str, list[Issue]]:
    return {state: [each for each in issues if each.is_new is is_new] for is_new, state in _STATES.items()}


def _anchor_name(name: str) -> str:
    return re.sub(r"[^0-9A-Za-z]", "_", name[:64])
