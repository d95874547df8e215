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

_READ_FROM = "Replies differ where N+1 read from --read-from, perhaps only because that data is newer"


def find_same_calls(symptoms: Sequence[Symptom]) -> Iterator[Link]:
    calls = [each for each in symptoms if each.finding.comparator in CALL_COMPARATORS]
    yield from group_by(lambda each: each.finding.fingerprint, calls)
    yield from group_by(lambda each: each.finding.place.steps[2:], filter(_needs_migration, calls))
    # A write or a read that locks never reaches the database, so it only shows that it has the column too.
    for missing in filter(_needs_migration, calls):
        yield [missing, *(each for each in calls if _adds_column(each.finding, missing.finding))]
    writes = [each for each in calls if each.finding.comparator == "write" and each.finding.group]
    yield from group_by(lambda each: (each.finding.group, each.finding.place.steps[:2]), writes)
    # A branch that N+1 skips or newly takes changes all of its writes in the same requests.
    yield from group_by(
        lambda each: (each.finding.group, each.finding.kind), (each for each in writes if is_count(each.finding))
    )
    # One lost prefetch changes the queries of several tables, on every route that uses it.
    by_route = defaultdict(list)
    for each in calls:
        if each.finding.comparator == "read" and not _needs_migration(each):
            for route in each.finding.routes:
                by_route[each.finding.pool, route].append(each)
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


def find_skipped_reads(groups: Sequence[list[Symptom]]) -> Iterator[Link]:
    """A write that is gone takes with it the reads that prepared it, in the same pairs."""
    writes = {each.finding.group: each for group in groups for each in group if _is_fewer(each.finding, "write")}
    for first, *others in groups:
        pairs = first.finding.group
        are_skipped = all(_is_fewer(each.finding, "read") and each.finding.group == pairs for each in (first, *others))
        if are_skipped and pairs and pairs in writes:
            yield [writes[pairs], first]


def fold_read_from(groups: Sequence[list[Symptom]]) -> tuple[list[list[Symptom]], dict[str, list[Symptom]]]:
    """Newer data changes a page in many places. Returns the other groups, and these as one under its title."""
    doubtful = list(filter(_may_be_newer_data, groups))
    if len(doubtful) <= 1:
        return list(groups), {}
    folded = sorted((each for group in doubtful for each in group), key=lambda each: each.rank)
    return [group for group in groups if not _may_be_newer_data(group)], {_READ_FROM: folded}


def _may_be_newer_data(group: list[Symptom]) -> bool:
    return all(each.finding.read_from and each.finding.part == "response" for each in group)


def with_clearest_first(group: list[Symptom]) -> list[Symptom]:
    """The first finding of a cause gives the title, and is what the report shows first."""
    if not _is_about_calls(group):
        return group
    calls = [each for each in group if each.finding.comparator in CALL_COMPARATORS]
    worst = [each for each in calls if each.finding.severity == group[0].finding.severity]
    first = min(worst, key=lambda each: (not _needs_migration(each), _vagueness(each.finding)))
    return [first, *(each for each in group if each is not first)]


def calls_title(group: list[Symptom]) -> str | None:
    if not _is_about_calls(group):
        return None
    findings = {each.finding.fingerprint: each.finding for each in group}.values()
    first, *_ = calls = [finding for finding in findings if finding.comparator in CALL_COMPARATORS]
    if totals := _totals(first):
        added = sorted(filter(_totals, calls), key=lambda each: -each.pairs)
        return f"{totals}, with more of {listed(each.place.steps[1].name for each in added)}"
    alike = [each for each in calls if (each.kind, each.place.steps[:2]) == (first.kind, first.place.steps[:2])]
    title, named = describe_call(first), [first]
    if first.kind in ("added", "removed") and all(each.place.kinds[2:] == ("field",) for each in alike):
        named = sorted(alike, key=_vagueness)
        title = title.removesuffix(first.place.label) + listed(each.place.label for each in named)
    elif len(same := _same_in_each_statement(first, calls)) > 1:
        named = same
        title = f"{listed(each.place.steps[1].name.split()[0] for each in same)} {title.partition(' ')[2]}"
    others = len(calls) - len(named)
    return f"{title}, with {count(others, 'other difference')}" if others else title


def _same_in_each_statement(first: Finding, calls: list[Finding]) -> list[Finding]:
    """An application that saves a row twice writes the same wrong value in an INSERT and in an UPDATE."""
    values = [each for each in calls if each.kind == "changed" and each.place.kinds[2:] == ("field",)]
    change = describe_call(first).partition(" ")[2]
    return [
        each
        for each in values
        if each.place.steps[0].name == "postgresql" and describe_call(each).partition(" ")[2] == change
    ]


def _is_about_calls(group: list[Symptom]) -> bool:
    """Another status, or anything worse in the reply, outranks the calls."""
    worst = [each.finding for each in group if each.finding.severity == group[0].finding.severity]
    return worst[0].comparator != "status" and any(each.comparator in CALL_COMPARATORS for each in worst)


def _totals(finding: Finding) -> str:
    """Returns words such as "11 queries became 42", if the finding is about more reads."""
    is_more_reads = finding.comparator == "read" and is_count(finding) and finding.kind == "added"
    return finding.examples[0].location if is_more_reads and finding.examples else ""


def _vagueness(finding: Finding) -> tuple[bool | int, ...]:
    """A value that can be read says more than a masked one, and a statement more than the mail that quotes it.

    But a mail, a task or an HTTP call that came or went says more than the row that logs it.
    """
    pool, last = finding.place.steps[0].name, finding.place.steps[-1].name
    is_secondary = pool in ("postgresql", "redis") if is_count(finding) else pool == "mail"
    return not _totals(finding), _is_masked(finding), is_secondary, not _was_sent(finding), clause_rank(last)


def _is_fewer(finding: Finding, comparator: str) -> bool:
    return finding.comparator == comparator and is_count(finding) and finding.kind == "removed"


def _is_masked(finding: Finding) -> bool:
    return finding.kind == "changed" and any(TOKEN.fullmatch(str(each.new)) for each in finding.examples)


def _was_sent(finding: Finding) -> bool:
    """Of the columns that an UPDATE lost, those that the visitor filled in matter most."""
    field = re.compile(rf"""(?<![\w-]){re.escape(finding.place.label)}["=]""")
    return finding.kind == "removed" and any(
        each.request and field.search(each.request.body) for each in finding.examples
    )


def _adds_column(finding: Finding, missing: Finding) -> bool:
    """Whether the finding is that a statement on the same table now has the column that the database lacks."""
    column, steps = missing.place.steps[2].name.removeprefix("column "), finding.place.steps
    if len(steps) != 3 or steps[1].name.split()[1:] != missing.place.steps[1].name.split()[1:]:
        return False
    if steps[2].name != "columns":
        return (finding.kind, steps[2].name) == ("added", column)
    return any(column in {*str(each.new).split(", ")} - {*str(each.base).split(", ")} for each in finding.examples)


def _needs_migration(symptom: Symptom) -> bool:
    return symptom.finding.new_type == "undefined"
