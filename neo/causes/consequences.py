"""Links the symptoms that plainly follow from one another, though their edits differ."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from neo.causes.symptoms import OWN, Link, Symptom
from neo.place import Step

_MIN_MEMBERS = {"removed": 3, "added": 2}
_STATUS_HEADERS = ("location", "www-authenticate", "retry-after", "allow")
_MIN_FIELDS_OF_OTHER_ITEMS = 3


def find_consequences(groups: Sequence[list[Symptom]]) -> Iterator[Link]:
    """`groups` are the symptoms that share an edit."""
    symptoms = [symptom for group in groups for symptom in group]
    yield from _members_of_one_object(symptoms)
    yield from _other_items(symptoms)
    yield from _redirects_of_one_route(symptoms)
    yield from _after_a_status(symptoms)
    yield from _after_a_downstream_change(groups)


def list_of(symptom: Symptom) -> tuple[Step, ...]:
    """Return the steps to the outermost JSON list that the symptom is in or at, if there is one."""
    place = symptom.finding.place
    if "item" in place.kinds:
        return place.steps[: place.kinds.index("item")]
    return place.steps if symptom.finding.kind == "reordered" else ()


def _by(key: Callable[[Symptom], Hashable], symptoms: Iterable[Symptom]) -> Iterable[list[Symptom]]:
    groups = defaultdict(list)
    for symptom in symptoms:
        groups[key(symptom)].append(symptom)
    return groups.values()


def _members_of_one_object(symptoms: Sequence[Symptom]) -> Iterator[Link]:
    """Members or attributes that came or went in exactly the same pairs."""
    members = (
        each
        for each in symptoms
        if each.key[0] in _MIN_MEMBERS and each.key[2] in ("member", "attribute") and each.finding.group
    )
    for together in _by(lambda each: (each.key[0], each.finding.group, each.finding.place.steps[:-1]), members):
        if len(together) >= _MIN_MEMBERS[together[0].key[0]]:
            yield together


def _other_items(symptoms: Sequence[Symptom]) -> Iterator[Link]:
    """A list that shows another page, order or filter loses and gains items, or has other values in many fields."""
    unexplained = [each for each in symptoms if each.key[0] == OWN]
    for in_list in _by(
        lambda each: (each.finding.pool, list_of(each), each.finding.routes[0]), filter(_is_in_list, unexplained)
    ):
        whole_items = [each for each in in_list if len(each.finding.place.steps) <= len(list_of(each)) + 1]
        kinds = {each.finding.kind for each in whole_items}
        fields = [each for each in in_list if each.is_unexplained]
        if len(fields) >= _MIN_FIELDS_OF_OTHER_ITEMS:
            yield whole_items + fields
        elif kinds >= {"added", "removed"}:
            yield whole_items
    in_markup = [each for each in unexplained if each.finding.comparator in ("html", "xml") and each.finding.group]
    for same_pairs in _by(lambda each: each.finding.group, in_markup):
        fields = [each for each in same_pairs if each.is_unexplained and len(each.edits) > 1]
        if len(fields) >= _MIN_FIELDS_OF_OTHER_ITEMS:
            yield fields
        yield from _by(
            lambda each: each.finding.path, (each for each in same_pairs if each.finding.kind in _MIN_MEMBERS)
        )


def _is_in_list(symptom: Symptom) -> bool:
    return bool(list_of(symptom) and symptom.finding.routes)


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
    for same_pairs in _by(lambda each: each.finding.group, (each for each in symptoms if each.finding.group)):
        statuses = [each for each in same_pairs if each.finding.comparator == "status"]
        if any(not each.finding.new_type.startswith("2") for each in statuses):
            yield statuses + [
                each
                for each in same_pairs
                if each.finding.comparator == "calls" or each.finding.path in _STATUS_HEADERS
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
