"""Links the symptoms that show the same edit, across places, routes and formats."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from neo.causes.edit_keys import bare_text, common_change, date_formats_of, is_distinctive
from neo.causes.symptoms import OWN, Key, Link, Symptom, group_by, is_code, is_graphql, name_of
from neo.difference import CALL_COMPARATORS

_MAX_COMPARED = 5
_VALUES = (("value",), ("content",))
"""All fields have these attributes, so the name does not show that two are related."""
_PLACEHOLDER = re.compile(r"\{[a-z]+\} became")
_ADDRESSES = (("href",), ("src",), ("action",))


def find_same_edits(symptoms: Sequence[Symptom]) -> Iterator[Link]:
    by_key: defaultdict[Key, list[Symptom]] = defaultdict(list)
    for symptom in symptoms:
        by_key[symptom.key].append(symptom)
        if symptom.is_unexplained and is_graphql(symptom.finding):
            by_key["field", symptom.finding.pool, name_of(symptom.finding)].append(symptom)
    yield from by_key.values()
    yield from _with_ambiguous_dates(by_key)
    yield from _in_addresses(symptoms)
    yield from _with_same_values([each for each in symptoms if each.key[0] == OWN and not is_code(each.finding)])


def _with_ambiguous_dates(by_key: Mapping[Key, list[Symptom]]) -> Iterator[Link]:
    """Dates that fit two formats go with the one that other places show."""
    for key, symptoms in by_key.items():
        if key[0] == "pattern" and symptoms[0].edits[0].kind == "date_format":
            keys = {("pattern", form) for form in date_formats_of(each.finding for each in symptoms)} - {key}
            others = [by_key[other] for other in keys if other in by_key]
            if len(others) == 1:
                yield symptoms[0], others[0][0]


def _in_addresses(symptoms: Sequence[Symptom]) -> Iterable[Link]:
    """Link the addresses that changed alike, as when all get another host or a slash at the end."""
    addresses = (each for each in symptoms if each.key[0] == OWN and each.finding.place.attributes in _ADDRESSES)
    return group_by(lambda each: common_change(each.finding) or each, addresses)


def _with_same_values(symptoms: Sequence[Symptom]) -> Iterator[Link]:
    """Link the symptoms that share at least half of their exact edits, as one value does that two formats show."""
    texts = {symptom: set(map(bare_text, symptom.parsed_edits)) for symptom in symptoms}
    holders: defaultdict[str, list[Symptom]] = defaultdict(list)
    for symptom in symptoms:
        candidates = dict.fromkeys(other for text in texts[symptom] for other in holders[text][:_MAX_COMPARED])
        for other in candidates:
            shared = texts[symptom] & texts[other]
            is_half = 2 * len(shared) >= min(len(texts[symptom]), len(texts[other]))
            if is_half and (len(shared) > 1 or _is_no_chance(shared.pop(), symptom, other)):
                yield symptom, other
        for text in texts[symptom]:
            holders[text].append(symptom)


def _is_no_chance(text: str, one: Symptom, other: Symptom) -> bool:
    if one.finding.kind == "reordered" or one.finding.comparator in ("calls", "latency"):
        return False
    if one.finding.comparator in CALL_COMPARATORS and one.finding.base_type != "string":
        return False
    if one.finding.place.attributes in _VALUES and not _PLACEHOLDER.match(text):
        return is_distinctive(text)
    name = name_of(one.finding)
    return is_distinctive(text) or "<" in text or (bool(name) and name == name_of(other.finding))
