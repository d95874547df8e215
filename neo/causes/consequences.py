"""Links the symptoms that plainly follow from one another, though their edits differ."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from neo.causes.other_items import find_other_items
from neo.causes.symptoms import Link, Symptom, group_by, name_of, plain_name
from neo.difference import CALL_COMPARATORS
from neo.edit import quote
from neo.edit.explain import without_common_ends

_MIN_MEMBERS = {"removed": 3, "added": 2}
_WORD_OF_NAME = re.compile(r"[A-Z]*[^\WA-Z_]+|[A-Z]+")
_STATUS_HEADERS = ("location", "www-authenticate", "retry-after", "allow")
_COMMON_VALUES = frozenset(map(quote, (None, True, False, 0, 1, "", [], {})))


def find_consequences(groups: Sequence[list[Symptom]]) -> Iterator[Link]:
    """`groups` are the symptoms that share an edit."""
    symptoms = [symptom for group in groups for symptom in group]
    renames = list(find_renames(symptoms))
    renamed = {symptom for rename in renames for symptom in rename}
    yield from renames
    yield [went for went, came in renames if went.key[1:] == came.key[1:]]  # Such as snake case to camel case.
    yield from _renamed_in_texts(renames, symptoms)
    yield from _members_of_one_object([symptom for symptom in symptoms if symptom not in renamed])
    yield from find_other_items(symptoms)
    yield from _redirects_of_one_route(symptoms)
    yield from _after_a_status(symptoms)
    yield from _after_a_downstream_change(groups)


def find_renames(symptoms: Sequence[Symptom]) -> Iterator[tuple[Symptom, Symptom]]:
    """Yield each member that went with the one that took its place: in the same object and pairs, with its value."""
    for together in group_by(lambda each: (each.finding.group, each.finding.place.steps[:-1]), _members(symptoms)):
        by_value = group_by(_values_by_pair, together)
        by_spelling = group_by(lambda each: each.key[1:], together)
        found = (sorted(same, key=lambda each: each.key, reverse=True) for same in (*by_spelling, *by_value))
        renames = {same[0]: same[1] for same in found if [each.key[0] for each in same] == ["removed", "added"]}
        yield from renames.items()


def _renamed_in_texts(renames: Sequence[tuple[Symptom, Symptom]], symptoms: Sequence[Symptom]) -> Iterator[Link]:
    """A member `due_date` that is now `deadline` goes with the label "Due date" that is now "Deadline"."""
    texts = {plain_name(each.key[1]): each for each in symptoms if each.key[0] == "substitution"}
    for went, came in renames:
        old, new = (_WORD_OF_NAME.findall(name_of(each.finding)) for each in (went, came))
        for one, other in ((old, new), without_common_ends(old, new)):
            if text := texts.get(plain_name("".join([*one, "became", *other]))):
                yield went, text


def _values_by_pair(symptom: Symptom) -> Hashable:
    """Many members hold `true` or `0`, so such values are equal to no others."""
    values = {(each.id, quote(each.new if each.base is None else each.base)) for each in symptom.finding.examples}
    return frozenset(values) if any(text not in _COMMON_VALUES for _, text in values) else symptom


def _members(symptoms: Sequence[Symptom]) -> list[Symptom]:
    return [
        each
        for each in symptoms
        if each.key[0] in _MIN_MEMBERS and each.key[2] in ("member", "attribute") and each.finding.group
    ]


def _members_of_one_object(symptoms: Sequence[Symptom]) -> Iterator[Link]:
    """Members or attributes that came or went in exactly the same pairs."""
    for together in group_by(
        lambda each: (each.key[0], each.finding.group, each.finding.place.steps[:-1]), _members(symptoms)
    ):
        if len(together) >= _MIN_MEMBERS[together[0].key[0]]:
            yield together


def _redirects_of_one_route(symptoms: Sequence[Symptom]) -> Iterator[Link]:
    """A route that now redirects does so whatever it answered before."""
    by_route = defaultdict(list)
    for symptom in symptoms:
        finding = symptom.finding
        if finding.comparator == "status" and finding.new_type.startswith("3"):
            for route in finding.routes:
                by_route[finding.pool, route, finding.new_type].append(symptom)
    yield from by_route.values()


def _after_a_status(symptoms: Sequence[Symptom]) -> Iterator[Link]:
    """A request that failed or was redirected has other headers, and makes other calls."""
    for same_pairs in group_by(lambda each: each.finding.group, (each for each in symptoms if each.finding.group)):
        statuses = [each for each in same_pairs if each.finding.comparator == "status"]
        if any(not each.finding.new_type.startswith("2") for each in statuses):
            yield statuses + [
                each
                for each in same_pairs
                if each.finding.comparator in ("calls", *CALL_COMPARATORS) or each.finding.path in _STATUS_HEADERS
            ]


def _after_a_downstream_change(groups: Sequence[list[Symptom]]) -> Iterator[Link]:
    """Other values or another status follow from a changed call, or from a change in the pool that is their origin.

    They are linked only if there is one cause that they can follow from.
    """
    calls: defaultdict[str | None, dict[int, Symptom]] = defaultdict(dict)
    replies: defaultdict[tuple[str, str | None], dict[int, Symptom]] = defaultdict(dict)
    for index, group in enumerate(groups):
        for symptom in group:
            finding = symptom.finding
            if finding.part == "request" and finding.group:
                calls[finding.group][index] = symptom
            elif finding.origin == finding.pool:
                for pairs in {finding.group, None}:
                    replies[finding.pool, pairs][index] = symptom
    for symptom in (symptom for group in groups for symptom in group if _may_follow(symptom)):
        finding = symptom.finding
        sources = calls[finding.group]
        if not sources and finding.origin and finding.origin != finding.pool:
            sources = replies[finding.origin, finding.group] or replies[finding.origin, None]
        if len(sources) == 1:
            yield [*sources.values(), symptom]


def _may_follow(symptom: Symptom) -> bool:
    finding = symptom.finding
    is_value = symptom.is_unexplained or any(edit.kind == "multiplied" for edit in symptom.edits)
    return bool(finding.origin) and finding.part == "response" and (is_value or finding.comparator == "status")
