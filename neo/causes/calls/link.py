"""Links the differences in a sandbox's calls that one edit of the code makes, and gives such a cause its title."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from neo.causes.calls.describe import clause_rank, describe_call, is_count
from neo.causes.symptoms import Link, Symptom, group_by
from neo.delta import Finding
from neo.difference import CALL_COMPARATORS
from neo.mask_token import TOKEN
from neo.text.formatting import count, listed


def find_same_calls(symptoms: Sequence[Symptom]) -> Iterator[Link]:
    calls = [each for each in symptoms if each.finding.comparator in CALL_COMPARATORS]
    yield from group_by(lambda each: each.finding.fingerprint, calls)
    yield from group_by(lambda each: each.finding.place.steps[2:], filter(_needs_migration, calls))
    writes = [each for each in calls if each.finding.comparator == "write" and each.finding.group]
    yield from group_by(lambda each: (each.finding.group, each.finding.place.steps[:2]), writes)
    # A branch that N+1 skips or newly takes changes all of its writes in the same requests.
    yield from group_by(
        lambda each: (each.finding.group, each.finding.kind), (w for w in writes if is_count(w.finding))
    )
    # One lost prefetch changes the queries of several tables, on every route that uses it.
    by_route = defaultdict(list)
    for each in calls:
        if each.finding.comparator == "read" and not _needs_migration(each):
            for route in each.finding.routes:
                by_route[each.finding.pool, each.finding.place.steps[0], route].append(each)
    yield from by_route.values()


def find_masked_consequences(groups: Sequence[list[Symptom]]) -> Iterator[Link]:
    """A masked value shows no edit. It goes with the write that changed in the same pairs, if there is only one."""
    readable: defaultdict[str | None, list[Symptom]] = defaultdict(list)
    masked = []
    for group in groups:
        writes = [each for each in group if each.finding.comparator == "write" and each.finding.group]
        if all(_is_masked(each.finding) for each in writes):
            masked += writes
        else:
            for pairs, symptom in {each.finding.group: each for each in writes}.items():
                readable[pairs].append(symptom)
    for symptom in masked:
        if len(sources := readable[symptom.finding.group]) == 1:
            yield [*sources, symptom]


def calls_title(group: list[Symptom]) -> str | None:
    """Returns None unless calls are what the cause is about. Another status outranks them."""
    findings = list({id(each.finding): each.finding for each in group}.values())
    calls = [finding for finding in findings if finding.comparator in CALL_COMPARATORS]
    if not calls or findings[0].comparator == "status":
        return None
    added = [each for each in calls if each.comparator == "read" and is_count(each) and each.kind == "added"]
    counted = [(each, example) for each in added for example in each.examples[:1] if example.location]
    if calls[0].comparator == "read" and counted:
        names = [each.place.steps[1].name for each in sorted(added, key=lambda each: -each.pairs)]
        totals = max(counted, key=lambda item: (item[1].new - item[1].base, item[0].pairs))[1].location
        return f"{totals}, with more of {listed(names)}"
    first = min(calls, key=lambda each: (each.severity != calls[0].severity, *_vagueness(each)))
    alike = [each for each in calls if (each.kind, each.place.steps[:2]) == (first.kind, first.place.steps[:2])]
    title, named = describe_call(first), [first]
    if first.kind in ("added", "removed") and all(each.place.kinds[2:] == ("field",) for each in alike):
        named = sorted(alike, key=lambda each: not _was_sent(each))
        title = title.removesuffix(first.place.label) + listed(each.place.label for each in named)
    others = len(calls) - len(named)
    return f"{title}, with {count(others, 'other difference')}" if others else title


def _vagueness(finding: Finding) -> tuple[bool, bool, int]:
    """A value that can be read says more than a masked one, and a statement more than the mail that quotes it."""
    steps = finding.place.steps
    return _is_masked(finding), steps[0].name == "mail", clause_rank(steps[-1].name)


def _is_masked(finding: Finding) -> bool:
    return finding.kind == "changed" and any(TOKEN.fullmatch(str(each.new)) for each in finding.examples)


def _was_sent(finding: Finding) -> bool:
    """Of the columns that an UPDATE lost, those that the visitor filled in matter most."""
    field = re.compile(rf"""(?<![\w-]){re.escape(finding.place.label)}["=]""")
    return any(each.request and field.search(each.request.body) for each in finding.examples)


def _needs_migration(symptom: Symptom) -> bool:
    return symptom.finding.new_type == "undefined"
