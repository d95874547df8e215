"""Values that are sensitive by their name: in JSON, scripts, queries, attributes, elements and prose."""

import re
from functools import lru_cache

from neo.masking.budget import spend
from neo.masking.by_name.elements import ElementReader, caption_pattern, element_pattern
from neo.masking.by_name.key_value import QUERY_ONLY, PairReader, spot_of
from neo.masking.by_name.nested_fields import HOLDER_PATTERN, NAME_PARTS_PATTERN
from neo.masking.by_name.sibling_fields import Field, Spot, beside
from neo.masking.hit import Hit, Reason, Span, Syntax
from neo.masking.names import vocabulary
from neo.masking.names.matching import (
    NAME_CHARACTER,
    Names,
    is_own_contact,
    is_reference,
    is_role,
    person_reached,
    person_reason,
    weak_pattern,
    weak_reason,
)
from neo.masking.re2_search import Search

_SEPARATOR = rb"""(?:["']\]?)?\s*[:=]"""
# As in PostgreSQL's `Key (surname)=(Berg)` and PHP's `s:7:"surname";s:4:"Berg"`.
_FOREIGN_SEPARATOR = rb'\)=\(|";s:\d+:"'
# As in `["Authorization", "..."]` and `setItem("token", "...")`.
_LISTED_PAIR = rb"""(?:authorization|cookie|token|password|secret|api.?key)["'], ?["']"""
_HOLDS_MEMBERS = re.compile(rb"\s*+[{\[]")
_HOLDS_ELEMENTS = re.compile(rb"<[^<>]*+>\s*+<\w")


class FieldFinder:
    def __init__(self, names: Names) -> None:
        self._names = names
        in_query = rb"|[?&;](?:%b)=" % b"|".join(QUERY_ONLY)
        escaped_key = rb'|%b*(?:\\u[0-9a-f]{4}%b*)+"\s*:' % (NAME_CHARACTER, NAME_CHARACTER)
        named = names.pattern + b"(?:%b|%b)" % (_SEPARATOR, _FOREIGN_SEPARATOR) + in_query + escaped_key
        self._pairs = Search(b"(?i)" + b"|".join([named, _LISTED_PAIR, HOLDER_PATTERN, NAME_PARTS_PATTERN]))
        self._elements = Search(element_pattern(names.pattern) + b"|" + caption_pattern(names.pattern))

    def find(self, text: bytes, syntax: Syntax, shaped: list[int]) -> list[Hit]:
        """`shaped` are the ends of the keys whose values have the shape of an e-mail address or a phone number."""
        names = self._names
        fields = []
        if first := self._pairs.first(text):
            fields = PairReader(text, syntax, names, names.reason).fields([first, *self._pairs.spans(text, first[1])])
        has_elements = ord("<") in text or b'alue"' in text
        if has_elements:
            fields += ElementReader(text, syntax, names, names.nested_reason).fields(self._elements.spans(text))
        if not fields and not shaped:
            return []
        contacts = _own_contacts(text, fields, shaped)
        people: dict[str, list[Spot]] = {}
        for field in fields:
            if field.reason.whose and (person := person_reached(field.reason)):
                people.setdefault(person, []).append(field.spot)
        if contacts or people:
            spend(20 * len(people))
            in_pairs, in_elements = _weak_searches(frozenset(person.rpartition(" ")[2] for person in people))
            pairs = {spot_of(text, *span): span for span in in_pairs.spans(text)}
            elements = list(in_elements.spans(text)) if has_elements else []
            if contacts:
                fields += self._weak_fields(text, syntax, contacts, pairs, elements)
            if people:
                fields += self._named_people(text, syntax, people, pairs, elements)
        return [hit for field in fields for hit in field.hits]

    def _weak_fields(
        self, text: bytes, syntax: Syntax, contacts: list[Spot], pairs: dict[Spot, Span], elements: list[Span]
    ) -> list[Field]:
        """A bare `name` or `city` beside its object's own contact details."""
        fields = ElementReader(text, syntax, self._names, weak_reason).fields(elements) if elements else []
        personal = beside(text, contacts, [*pairs, *(field.spot for field in fields)])
        spans = [span for spot, span in pairs.items() if spot in personal]
        fields = [field for field in fields if field.spot in personal]
        return fields + PairReader(text, syntax, self._names, weak_reason).fields(spans)

    def _named_people(
        self, text: bytes, syntax: Syntax, people: dict[str, list[Spot]], pairs: dict[Spot, Span], elements: list[Span]
    ) -> list[Field]:
        """`X` and `X_name` beside `X_email` or `X_phone`, where they hold one text."""

        def judge(name: bytes) -> Reason | None:
            reason = person_reason(name)
            return reason if reason and reason.whose in people else None

        keys = {text[start:end] for start, end in pairs.values()}
        wanted = {key for key in keys if judge(key[:-1])}
        if not wanted and not elements:
            return []
        pair_spans = [(a, b) for a, b in pairs.values() if text[a:b] in wanted and not _HOLDS_MEMBERS.match(text, b)]
        element_spans = [span for span in elements if not _HOLDS_ELEMENTS.match(text, span[0])]
        fields = PairReader(text, syntax, self._names, judge).fields(pair_spans)
        fields += ElementReader(text, syntax, self._names, judge).fields(element_spans)
        candidates: dict[str, list[Field]] = {}
        for field in fields:
            is_text = all(hit.type == b"string" and not is_reference(hit.value, hit.reason) for hit in field.hits)
            if is_text and field.reason.whose in people:
                candidates.setdefault(field.reason.whose, []).append(field)
        named = []
        for person, own in candidates.items():
            spend(len(text) // 1000)
            personal = beside(text, people[person], [field.spot for field in own])
            named += [field for field in own if field.spot in personal]
        return named


@lru_cache(maxsize=64)
def _weak_searches(more_endings: frozenset[str]) -> tuple[Search, Search]:
    """For pairs and for elements."""
    pattern = weak_pattern(sorted(more_endings))
    return Search(b"(?i)" + pattern + _SEPARATOR), Search(element_pattern(pattern))


def _own_contacts(text: bytes, fields: list[Field], shaped: list[int]) -> list[Spot]:
    named = {field.spot: field.reason for field in fields if field.reason.kind in vocabulary.CONTACT_KINDS}
    contacts = [spot for spot, reason in named.items() if is_own_contact(reason)]
    for end in shaped:
        if (end, "object") not in named:
            key = text[max(end - 80, 0) : end].rstrip(b'": ').rpartition(b'"')[2]
            if not is_role(key):
                contacts.append((end, "object"))
    return contacts
