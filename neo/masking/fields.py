"""Values that are sensitive by their name: in JSON, scripts, queries, attributes, elements and prose."""

import re
from collections.abc import Callable
from functools import cached_property

from neo.masking import json_text, markup, vocabulary
from neo.masking.elements import ElementReader, element_pattern
from neo.masking.escapes import markup_value, url_value
from neo.masking.hit import Hit, Reason, Spans, Syntax
from neo.masking.names import WEAK_PATTERN, Names, is_switch, weak_reason
from neo.masking.neighbours import Field, Setting, beside_contact_details, below
from neo.masking.search import Search

_SEPARATOR = rb"""["']?\s*[:=]"""
_SPACES = re.compile(rb">?\s*+")
_QUERY_ONLY = {name.encode(): Reason("token", f"name {name} in a query", echoes=True) for name in vocabulary.QUERY_ONLY}

_QUERY_VALUE = re.compile(rb"""(?:[^&#\s"'<>\\`\xff]++|'(?=\w))*+""")
_WORD_VALUE = re.compile(rb"""(?:[^&;,?\s"'<>\\`)}\]\xff]++|['?](?=\w++(?!=)))*+""")
_ATTRIBUTE_VALUE = re.compile(rb""""([^"\xff]*+)|'([^'\xff]*+)""")
_LINE_VALUE = re.compile(rb"""[^\r\n"<\\\xff]*+""")
_PROSE_VALUE = re.compile(rb"""[^\s"'<>\\,;\xff]++(?:[ ](?:[\d(][\d()-]*+|[A-Z][\w\x80-\xf4'-]*+)(?![:=])){0,6}+""")
_LOOKS_LIKE_DATA = re.compile(rb"\A[A-Z\xc3-\xf4]|\d")
# The quote after `placeholder="Password:` ends a string and opens none.
_CLOSING_QUOTE = re.compile(
    rb"""["'](?:\s*+(?:[,:+]\s*+["'{\[\w]|[}\])]*+\s*+(?:[,;<\xff]|\Z)|/?>)|\s++[\w:-]++[=>])"""
)
_NO_VALUE = frozenset({b"null", b"none", b"nil", b"undefined", b"true", b"false"})


class FieldFinder:
    def __init__(self, names: Names) -> None:
        self._names = names
        in_query = rb"|[?&;](?:%b)=" % b"|".join(_QUERY_ONLY)
        self._pairs = Search(b"(?i)" + names.pattern + _SEPARATOR + in_query)
        self._elements = Search(element_pattern(names.pattern))
        self._weak_pairs = Search(b"(?i)" + WEAK_PATTERN + _SEPARATOR)
        self._weak_elements = Search(element_pattern(WEAK_PATTERN))

    def find(self, text: bytes, syntax: Syntax, contacts: list[Field]) -> list[Hit]:
        """`contacts` are the e-mail addresses and phone numbers that were found by shape."""
        fields = self._fields(text, syntax, self._pairs, self._elements, self._names.reason)
        hits = [hit for field in fields for hit in field.hits]
        contacts = contacts + [field for field in fields if field.reason.kind in vocabulary.CONTACT_KINDS]
        if contacts:
            weak = self._fields(text, syntax, self._weak_pairs, self._weak_elements, weak_reason)
            hits += [hit for field in beside_contact_details(text, weak, contacts) for hit in field.hits]
        return hits

    def _fields(
        self, text: bytes, syntax: Syntax, pairs: Search, elements: Search, judge: Callable[[bytes], Reason | None]
    ) -> list[Field]:
        fields = []
        reader = None
        for start, end in pairs.spans(text):
            reader = reader or _PairReader(text, syntax, self._names, judge)
            if start >= reader.done and (field := reader.read(start, end)):
                fields.append(field)
        if b"<" in text or b'alue"' in text:
            element_reader = ElementReader(text, syntax, self._names, judge)
            for start, end in elements.spans(text):
                if start >= element_reader.done and (field := element_reader.read(start, end)):
                    fields.append(field)
        return fields


class _PairReader:
    """Reads the value after `name:` or `name=`."""

    def __init__(self, text: bytes, syntax: Syntax, names: Names, judge: Callable[[bytes], Reason | None]) -> None:
        self._text = text
        self._syntax = syntax
        self._names = names
        self._judge = judge
        self.done = 0
        """No value is read twice, which keeps the time linear."""

    def read(self, start: int, end: int) -> Field | None:
        text = self._text
        if text[start] in b"?&;":
            return self._query_only(start, end)
        name = text[start : end - 1].rstrip()
        quote = name[-1:] if name[-1] in b"\"'" else b""
        name = name.removesuffix(quote)
        reason = self._judge(name)
        if reason is None:
            return None
        setting: Setting = "object"
        if quote:
            is_ternary = text[start - 2 : start - 1] == b"?"
            hits = [] if is_ternary else self._data(name, self._skip_spaces(end), reason, quote)
            start = end  # Outside every string, which is where the search for neighbours must begin.
        elif text[end - 1] == ord("="):
            setting, hits = self._assigned(name, start, end, reason)
        else:
            hits = self._labelled(name, start, end, reason)
        if hits:
            self.done = max(self.done, hits[-1].end)
        return Field(start, setting, reason, hits)

    def _query_only(self, start: int, end: int) -> Field | None:
        name = self._text[start + 1 : end - 1].lower()
        reason = self._judge(name) or _QUERY_ONLY[name]
        hit = self._query_value(end, reason)
        self.done = hit.end
        is_random = len(hit.value) >= 12 and b" " not in hit.value and re.search(rb"\d", hit.value)
        has_state = name == b"code" and re.search(rb"[?&;]state=", self._text[max(start - 200, 0) : hit.end + 12])
        return Field(start, "query", reason, [hit]) if is_random or has_state or self._judge(name) else None

    def _skip_spaces(self, position: int) -> int:
        found = _SPACES.match(self._text, position)
        return found.end() if found else position

    def _data(self, name: bytes, position: int, reason: Reason, quote: bytes) -> list[Hit]:
        """A JSON or JavaScript value, with everything below it."""
        text = self._text
        if text[position : position + 1] in (b"{", b"["):
            values = json_text.Values(text, position, one_value=True)
            hits = []
            for span, place in values:
                key = next((step for step in place[:-4:-1] if isinstance(step, str)), "")
                hits.append(json_text.scalar_hit(text, span, below(reason, key.encode(), self._names), quote))
            self.done = values.end
            return hits
        found = json_text.SCALAR.match(text, position)
        if found is None:
            return []
        hit = json_text.scalar_hit(text, found.span(), reason, quote)
        return [] if hit.type == b"boolean" and is_switch(name) else [hit]

    def _opens_string(self, position: int) -> bool:
        mark = self._text[position : position + 1]
        if mark == b'"' and self._syntax == "json":  # A name without quotes can only stand within a string.
            return False
        return mark in (b'"', b"'") and not _CLOSING_QUOTE.match(self._text, position)

    def _assigned(self, name: bytes, start: int, end: int, reason: Reason) -> tuple[Setting, list[Hit]]:
        text = self._text
        before = text[max(start - 6, 0) : start]
        if text[end : end + 1] == b"=" or before == b"xmlns:":
            return "tag", []
        in_query = before.endswith((b"?", b"&", b"#", b"&amp;")) and not before.endswith(b"&&")
        if in_query or (start == 0 and self._syntax == "form"):
            return "query", [self._query_value(end, reason)]
        position = self._skip_spaces(end)
        is_attribute = self._syntax in ("html", "xml") and position == end and not self._is_code(start)
        if is_attribute and before[-1:].isspace() and (quoted := _ATTRIBUTE_VALUE.match(text, position)):
            first, last = quoted.span(quoted.lastindex or 0)
            return "tag", [Hit(first, last, reason, markup_value(text[first:last]))]
        if self._opens_string(position):
            return "tag", self._data(name, position, reason, b"")
        if self._is_code(start) and before[-1:] not in (b'"', b"'"):
            return "tag", self._in_code(name, position, reason)
        if self._opens_data(position):
            return "tag", self._data(name, position, reason, b"")
        is_spaced = text[end - 2 : end - 1] == b" "
        found = _WORD_VALUE.match(text, position if is_spaced else end)
        if found is None or found[0].lower() in _NO_VALUE:
            return "query", []
        return "query", [Hit(*found.span(), reason, url_value(found[0]))]

    def _labelled(self, name: bytes, start: int, end: int, reason: Reason) -> list[Hit]:
        text = self._text
        position = self._skip_spaces(end) if text[end : end + 1] != b">" else end
        if self._opens_string(position):
            return self._data(name, position, reason, b"")
        if self._is_code(start):
            return self._in_code(name, position, reason)
        if self._opens_data(position):
            return self._data(name, position, reason, b"")
        before = text[max(start - 24, 0) : start]
        is_glued = position == end and name.lower() != b"tel"
        if (is_glued and (reason.kind != "password" or before.endswith((b"<", b"/", b":")))) or b"\n" in text[
            end:position
        ]:
            return []
        begins_line = before.rstrip(b" \t")[-1:] in (b"", b"\n", b">", b"\xff") and position > end
        found = (_LINE_VALUE if begins_line else _PROSE_VALUE).match(text, position)
        value = found[0].rstrip().rstrip(b".") if found else b""
        is_data = begins_line or reason.kind in ("password", "custom") or _LOOKS_LIKE_DATA.search(value)
        if not is_data or value.lower() in _NO_VALUE:
            return []
        return [Hit(position, position + len(value), reason, value)]

    def _opens_data(self, position: int) -> bool:
        return self._syntax != "json" and self._text[position : position + 1] in (b"{", b"[")

    def _in_code(self, name: bytes, position: int, reason: Reason) -> list[Hit]:
        """In a script, a bare word is a variable and a short number is a constant."""
        is_data = self._opens_data(position) or self._text[position : position + 3].isdigit()
        return self._data(name, position, reason, b'"') if is_data else []

    def _query_value(self, position: int, reason: Reason) -> Hit:
        found = _QUERY_VALUE.match(self._text, position)
        written = found[0] if found else b""
        return Hit(position, position + len(written), reason, url_value(written.replace(b"+", b" ")))

    def _is_code(self, position: int) -> bool:
        return self._syntax == "code" or (self._syntax == "html" and self._scripts.hold(position, position))

    @cached_property
    def _scripts(self) -> Spans:
        return Spans([found.span() for found in markup.CODE.finditer(self._text)])
