"""Finds values with a sensitive name, and then the values that are sensitive because they stand beside those."""

import re
from functools import lru_cache

from neo.masking.budget import spend
from neo.masking.by_name.elements import ElementReader, caption_pattern, element_pattern
from neo.masking.by_name.key_value import KeyValueReader, key_pattern, location_of, sensitive_key_pattern
from neo.masking.by_name.sibling_fields import Field, Location, find_siblings
from neo.masking.hit import Hit, Reason, Span, Syntax
from neo.masking.names import vocabulary
from neo.masking.names.matching import (
    NameMatcher,
    ambiguous_pattern,
    ambiguous_reason,
    contact_owner,
    is_own_contact,
    is_person_id,
    is_role,
    person_reason,
)
from neo.masking.re2_search import Re2Search

_OBJECT_OR_ARRAY = re.compile(rb"\s*+[{\[]")
_HAS_CHILD_ELEMENT = re.compile(rb"<[^<>]*+>\s*+<\w")


class FieldFinder:
    def __init__(self, names: NameMatcher) -> None:
        self._names = names
        self._keys = Re2Search(sensitive_key_pattern(names.pattern))
        self._elements = Re2Search(element_pattern(names.pattern) + b"|" + caption_pattern(names.pattern))

    def find(self, text: bytes, syntax: Syntax, contact_keys: list[int]) -> list[Hit]:
        """`contact_keys` are the ends of the JSON keys whose values look like an e-mail address or a phone number."""
        names = self._names
        fields = []
        if first := self._keys.first(text):
            spans = [first, *self._keys.spans(text, first[1])]
            fields = KeyValueReader(text, syntax, names, names.reason).fields(spans)
        has_elements = ord("<") in text or b'alue"' in text
        if has_elements:
            fields += ElementReader(text, syntax, names, names.nested_reason).fields(self._elements.spans(text))
        if not fields and not contact_keys:
            return []
        contacts = _own_contacts(text, fields, contact_keys)
        people: dict[str, list[Location]] = {}
        for field in fields:
            if field.reason.owner and (person := contact_owner(field.reason)):
                people.setdefault(person, []).append(field.location)
        if contacts or people:
            spend(20 * len(people))
            in_keys, in_elements = _ambiguous_searches(frozenset(person.rpartition(" ")[2] for person in people))
            key_spans = {location_of(text, *span): span for span in in_keys.spans(text)}
            elements = list(in_elements.spans(text)) if has_elements else []
            if contacts:
                fields += self._ambiguous_fields(text, syntax, contacts, key_spans, elements)
            if people:
                fields += self._named_people(text, syntax, people, key_spans, elements)
        return [hit for field in fields for hit in field.hits]

    def _ambiguous_fields(
        self,
        text: bytes,
        syntax: Syntax,
        contacts: list[Location],
        key_spans: dict[Location, Span],
        elements: list[Span],
    ) -> list[Field]:
        """Find each bare `name` or `city` that stands beside its object's own contact details."""
        fields = ElementReader(text, syntax, self._names, ambiguous_reason).fields(elements) if elements else []
        personal = find_siblings(text, contacts, [*key_spans, *(field.location for field in fields)])
        spans = [span for location, span in key_spans.items() if location in personal]
        fields = [field for field in fields if field.location in personal]
        return fields + KeyValueReader(text, syntax, self._names, ambiguous_reason).fields(spans)

    def _named_people(
        self,
        text: bytes,
        syntax: Syntax,
        people: dict[str, list[Location]],
        key_spans: dict[Location, Span],
        elements: list[Span],
    ) -> list[Field]:
        """Find `X` and `X_name` beside `X_email` or `X_phone`, where the value is a single text."""

        def reason_for(name: bytes) -> Reason | None:
            reason = person_reason(name)
            return reason if reason and reason.owner in people else None

        keys = {text[start:end] for start, end in key_spans.values()}
        wanted = {key for key in keys if reason_for(key[:-1])}
        if not wanted and not elements:
            return []
        wanted_spans = [
            (a, b) for a, b in key_spans.values() if text[a:b] in wanted and not _OBJECT_OR_ARRAY.match(text, b)
        ]
        element_spans = [span for span in elements if not _HAS_CHILD_ELEMENT.match(text, span[0])]
        fields = KeyValueReader(text, syntax, self._names, reason_for).fields(wanted_spans)
        fields += ElementReader(text, syntax, self._names, reason_for).fields(element_spans)
        candidates: dict[str, list[Field]] = {}
        for field in fields:
            is_text = all(hit.type == b"string" and not is_person_id(hit.value, hit.reason) for hit in field.hits)
            if is_text and field.reason.owner in people:
                candidates.setdefault(field.reason.owner, []).append(field)
        named = []
        for person, own in candidates.items():
            spend(len(text) // 1000)
            personal = find_siblings(text, people[person], [field.location for field in own])
            named += [field for field in own if field.location in personal]
        return named


@lru_cache(maxsize=64)
def _ambiguous_searches(more_endings: frozenset[str]) -> tuple[Re2Search, Re2Search]:
    """Return the search for keys and the search for elements."""
    pattern = ambiguous_pattern(sorted(more_endings))
    return Re2Search(key_pattern(pattern)), Re2Search(element_pattern(pattern))


def _own_contacts(text: bytes, fields: list[Field], contact_keys: list[int]) -> list[Location]:
    named = {field.location: field.reason for field in fields if field.reason.kind in vocabulary.CONTACT_KINDS}
    contacts = [location for location, reason in named.items() if is_own_contact(reason)]
    for end in contact_keys:
        if (end, "object") not in named:
            key = text[max(end - 80, 0) : end].rstrip(b'": ').rpartition(b'"')[2]
            if not is_role(key):
                contacts.append((end, "object"))
    return contacts
