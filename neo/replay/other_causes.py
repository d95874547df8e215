"""Sets aside the other causes of a delta, so that the replay of one cause is judged by that cause."""

from collections.abc import Iterator, Sequence

from neo.causes import causes_of
from neo.delta import Delta, Finding
from neo.edit import read_edit
from neo.rules.judging import OTHER_ROUTE, AcceptRule

ANOTHER_CAUSE = "It is another cause of the delta, which this replay does not judge."


def accept_other_causes(delta: Delta, name: str, chosen: Sequence[Finding]) -> Iterator[AcceptRule]:
    """Yield rules for the known issues beside the cause or finding `name`. None of them covers it, or what hides it."""
    own = {each.fingerprint for each in chosen}
    issues = {each.fingerprint: each for each in delta.findings if each.status == "issue"}
    for cause in causes_of(delta):
        if cause.status != "issue" or cause.id == name or name in cause.fingerprints:
            continue
        for finding in (issues[each] for each in cause.fingerprints if each in issues):
            edits = cause.edits.get(finding.fingerprint)
            if finding.fingerprint not in own:
                # A test build has other data, so a value at a known place may differ in other ways.
                edits = [] if finding.kind == "changed" else [edit.text for edit in finding.edits]
            elif not edits:
                continue
            routes = _harmless_routes(finding, chosen)
            if routes and all(read_edit(text).kind != "unknown" for text in edits):
                yield AcceptRule(
                    reason=ANOTHER_CAUSE, fingerprint=finding.fingerprint, route=routes, edits=tuple(edits) or None
                )


def _harmless_routes(finding: Finding, chosen: Sequence[Finding]) -> tuple[str, ...]:
    """Return the finding's routes, without those on which it may hide one of the chosen findings."""
    hidden = {route for each in chosen if _may_hide(finding, each) for route in each.routes}
    if OTHER_ROUTE in hidden:
        return ()
    return tuple(route for route in finding.routes if not hidden or route not in (*hidden, OTHER_ROUTE))


def _may_hide(finding: Finding, other: Finding) -> bool:
    """Nothing is compared behind another status or format, or inside something that is gone or has another type."""
    if finding.comparator == "status" or (finding.comparator, finding.path) == ("header", "content-type"):
        return True
    outer, inner = finding.place.steps, other.place.steps
    is_around = finding.place.kinds == ("body",) or (len(outer) < len(inner) and inner[: len(outer)] == outer)
    return is_around and finding.kind in ("removed", "type_changed")
