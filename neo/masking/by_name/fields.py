"""Finds values with a sensitive name, and then the values that are sensitive because they stand beside those."""

import re
from functools import lru_cache, partial

from neo.masking.budget import spend
from neo.masking.by_name.captions import CaptionReader, caption_pattern
from neo.masking.by_name.elements import ElementReader, element_pattern
from neo.masking.by_name.graphql import QUERY_PATTERN, graphql_hits
from neo.masking.by_name.key_value import KeyValueReader, key_pattern, location_of, sensitive_key_pattern
from neo.masking.by_name.pairs import pair_fields, pair_pattern
from neo.masking.by_name.person_fields import PERSON_FIELD_PATTERN, PersonReader
from neo.masking.by_name.sibling_fields import Field, Location, find_siblings
from neo.masking.by_name.tables import JSON_TITLES_PATTERN, html_column_hits, json_column_hits
from neo.masking.hit import Hit, Reason, Span, Syntax
from neo.masking.names import vocabulary
from neo.masking.names.labels import PERSON_PATTERN, label_reason, plausible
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
from neo.masking.syntax.react_payload import ELEMENT_START, ReactPayload

_OBJECT_OR_ARRAY = re.compile(rb"\s*+[{\[]")
_HAS_CHILD_ELEMENT = re.compile(rb"<[^<>]*+>\s*+<\w")
# An object that says that it is a person needs no contact details to make its `name` personal.
_PERSON_TYPE_PATTERN = rb'"(?:@type|__typename|type|object)"\s*:\s*"(?:person|user|customer|member|patient|employee)"'
_LABELLED_REACT_PATTERN = (
    rb'\["\$","(?:th|dt|address|label|select)"|"(?:className|href|itemProp)":"[^"]*%b[" /]' % PERSON_PATTERN
)
_QUERY, _JSON_TITLES, _PERSON_TYPE = (
    re.compile(pattern, re.IGNORECASE) for pattern in (QUERY_PATTERN, JSON_TITLES_PATTERN, _PERSON_TYPE_PATTERN)
)
_AMBIGUOUS_CAPTIONS = Re2Search(b"(?i)" + caption_pattern(ambiguous_pattern([])))
_AMBIGUOUS_PAIRS = Re2Search(b"(?i)" + pair_pattern(ambiguous_pattern([])))
_CONTACT_OR_NAME = vocabulary.CONTACT_KINDS | {"name"}


class FieldFinder:
    def __init__(self, names: NameMatcher) -> None:
        self._names = names
        self._label_reason = partial(label_reason, names)
        label = rb"(?:%b|[\w-]*%b)" % (names.pattern, PERSON_PATTERN)
        self._keys = Re2Search(sensitive_key_pattern(names.pattern))
        self._elements = Re2Search(b"(?i)" + element_pattern(names.pattern))
        self._captions = Re2Search(b"(?i)" + caption_pattern(label))
        self._people = Re2Search(PERSON_FIELD_PATTERN)
        others = b"|".join([QUERY_PATTERN, JSON_TITLES_PATTERN, _PERSON_TYPE_PATTERN])
        self._pairs = Re2Search(b"(?i)" + pair_pattern(label))
        self._others = Re2Search(b"(?i)" + others)
        self._pairs_or_others = Re2Search(b"(?i)%b|%b" % (pair_pattern(label), others))
        """Most texts have neither, and one pass tells that."""
        self._labelled_react = Re2Search(b"(?i)" + _LABELLED_REACT_PATTERN)

    def find(self, text: bytes, syntax: Syntax, contact_keys: list[int]) -> list[Hit]:
        """`contact_keys` are the ends of the JSON keys whose values look like an e-mail address or a phone number."""
        names = self._names
        fields: list[Field] = []
        hits: list[Hit] = []
        labels: set[int] = set()
        if first := self._keys.first(text):
            spans = [first, *self._keys.spans(text, first[1])]
            fields = KeyValueReader(text, syntax, names, names.reason).fields(spans)
        if ord("<") in text:
            elements = self._elements.spans(self._without_spans(text))
            fields += ElementReader(text, syntax, names, names.nested_reason).fields(elements)
            captions = CaptionReader(text, syntax, names, self._label_reason)
            fields += captions.fields(self._captions.spans(text))
            if captions.has_column_title:
                hits += html_column_hits(text, names)
        rare = self._pairs_or_others.first(text)
        if rare and (spans := list(self._pairs.spans(text, rare[0]))):
            pairs, labels = pair_fields(text, spans, self._label_reason)
            fields += pairs
        if rare and ord("{") in text and (spans := list(self._others.spans(text, rare[0]))):
            hits += self._in_queries_and_rows(text, spans)
            contact_keys = contact_keys + [_key_end(text, a) for a, b in spans if _PERSON_TYPE.fullmatch(text, a, b)]
        if fields or contact_keys:
            fields += self._beside_contacts(text, syntax, fields, contact_keys)
        if syntax != "head":
            fields += PersonReader(text, syntax, names, names.reason).fields(self._people.spans(text))
        if ELEMENT_START in text and self._labelled_react.first(text):
            payload = ReactPayload(text)
            hits += payload.to_payload(self.find(payload.markup, "html", []))
        if not fields and not hits:
            return hits
        return plausible([hit for field in fields for hit in field.hits if hit.start not in labels] + hits)

    def _without_spans(self, text: bytes) -> bytes:
        """`span` ends with the sensitive name `pan`, and a page has hundreds. This hides them and keeps positions."""
        if self._names.reason(b"span"):
            return text
        return text.replace(b"<span ", b"<spa- ").replace(b"<span>", b"<spa->")

    def _in_queries_and_rows(self, text: bytes, matches: list[Span]) -> list[Hit]:
        queries = [start for start, end in matches if _QUERY.fullmatch(text, start, end)]
        titles = [_key_end(text, start) for start, end in matches if _JSON_TITLES.fullmatch(text, start, end)]
        return graphql_hits(text, queries, self._names) + json_column_hits(text, titles, self._names)

    def _beside_contacts(
        self, text: bytes, syntax: Syntax, fields: list[Field], contact_keys: list[int]
    ) -> list[Field]:
        found: list[Field] = []
        contacts = _own_contacts(text, fields, contact_keys)
        people: dict[str, list[Location]] = {}
        for field in fields:
            if field.reason.owner and (person := contact_owner(field.reason)):
                people.setdefault(person, []).append(field.location)
        if contacts or people:
            spend(20 * len(people))
            in_keys, in_elements = _ambiguous_searches(frozenset(person.rpartition(" ")[2] for person in people))
            key_spans = {location_of(text, *span): span for span in in_keys.spans(text)}
            elements = list(in_elements.spans(text)) if ord("<") in text else []
            if contacts:
                found += self._ambiguous_fields(text, syntax, contacts, key_spans, elements)
            if people:
                found += self._named_people(text, syntax, people, key_spans, elements)
        return found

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
        if ord("<") in text:
            captions = CaptionReader(text, syntax, self._names, ambiguous_reason)
            fields += captions.fields(_AMBIGUOUS_CAPTIONS.spans(text))
        if any(kind == "form" for _, kind in contacts):
            fields += pair_fields(text, list(_AMBIGUOUS_PAIRS.spans(text)), ambiguous_reason)[0]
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
    return Re2Search(key_pattern(pattern)), Re2Search(b"(?i)" + element_pattern(pattern))


def _key_end(text: bytes, start: int) -> int:
    return text.index(b":", start) + 1


def _own_contacts(text: bytes, fields: list[Field], contact_keys: list[int]) -> list[Location]:
    named = {field.location: field.reason for field in fields if field.reason.kind in _CONTACT_OR_NAME}
    contacts = [location for location, reason in named.items() if is_own_contact(reason)]
    for end in contact_keys:
        if (end, "object") not in named:
            key = text[max(end - 80, 0) : end].rstrip(b'": ').rpartition(b'"')[2]
            if not is_role(key):
                contacts.append((end, "object"))
    return contacts
