"""Makes the causes: one for each change, however many findings show it."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence

from neo.causes.calls.link import (
    find_masked_consequences,
    find_same_calls,
    find_skipped_reads,
    fold_read_from,
    with_clearest_first,
)
from neo.causes.consequences import find_consequences
from neo.causes.divergences import find_same_divergences, hang_under_divergences
from neo.causes.redesign import fold_redesign
from neo.causes.same_edit import find_same_edits
from neo.causes.same_markup import find_same_markup
from neo.causes.symptoms import Symptom, merge_linked, split_into_symptoms
from neo.causes.titles import title_of
from neo.delta import Cause, Delta, Finding, SeenEdit


def causes_of(delta: Delta) -> list[Cause]:
    """Not every delta of format 1 lists its causes."""
    return delta.causes or find_causes(delta.findings)


def find_causes(findings: Sequence[Finding]) -> list[Cause]:
    """Causes come in the order of their first findings, and issues before accepted ones."""
    return [
        cause
        for status in ("issue", "accepted")
        for cause in _group([finding for finding in findings if finding.status == status])
    ]


def _group(findings: list[Finding]) -> Iterator[Cause]:
    symptoms = split_into_symptoms(findings)
    groups = merge_linked([[symptom] for symptom in symptoms], find_same_edits(symptoms))
    groups = merge_linked(groups, find_same_markup(symptoms))
    groups = merge_linked(groups, find_same_calls(symptoms))
    groups = merge_linked(groups, find_masked_consequences(groups))
    groups = merge_linked(groups, find_skipped_reads(groups))
    groups = merge_linked(groups, find_consequences(groups))
    groups = merge_linked(groups, find_same_divergences(symptoms))
    groups, doubtful = fold_read_from(groups)
    apart, folded = fold_redesign(groups)
    titled = [(title_of(group), False, group) for group in map(with_clearest_first, apart)]
    titled += [(title, False, group) for title, group in doubtful.items()]
    titled += [(title, True, group) for title, group in folded.items()]
    hanging = hang_under_divergences([group for _, _, group in titled])
    for title, is_cosmetic, group in sorted(titled, key=lambda item: item[2][0].rank):
        if group[0] in hanging:
            yield _make_cause(title, group, hanging[group[0]], is_cosmetic=is_cosmetic)


def _make_cause(title: str, own: list[Symptom], later: list[Symptom], *, is_cosmetic: bool) -> Cause:
    """`later` are the symptoms that only follow from `own` within visits."""
    group = own + later
    findings = {symptom.finding.fingerprint: symptom.finding for symptom in group}
    edits: dict[str, list[SeenEdit]] = {fingerprint: [] for fingerprint in findings}
    for symptom in group:
        edits[symptom.finding.fingerprint] += symptom.edits
    shared = {name: part for name, part in edits.items() if len(part) < len(findings[name].edits)}
    pairs: Counter[tuple[str, str]] = Counter()
    for finding in findings.values():
        by_route = finding.pairs_by_route or dict.fromkeys(finding.routes[:1] or [""], finding.pairs)
        # Edits are not counted by route. Those of this cause are in no more pairs than the times they were seen.
        times = sum(edit.times for edit in shared.get(finding.fingerprint, ()))
        share = min(1, times / finding.pairs) if times else 1
        pairs |= Counter({(finding.pool, route): max(1, round(share * count)) for route, count in by_route.items()})
    first = group[0].finding
    routes = [route for (_, route), _ in pairs.most_common() if route]
    # The id must outlast the hour, so it comes from what changed and not from where that was seen.
    identity = (title,) if is_cosmetic else min(symptom.key for symptom in own)
    return Cause(
        id=hashlib.sha256(ascii((first.status, identity)).encode()).hexdigest()[:12],
        status=first.status,
        severity=first.severity,
        title=title,
        fingerprints=list(findings),
        pairs=sum(count for (pool, _), count in pairs.items() if pool == first.pool),
        routes=list(dict.fromkeys(routes + [route for finding in findings.values() for route in finding.routes])),
        is_cosmetic=is_cosmetic,
        edits={name: [edit.text for edit in part] for name, part in shared.items()},
    )
