"""The value after a name: in JSON, scripts, queries, attributes and prose."""

import re
from collections.abc import Callable
from functools import cached_property

from neo.masking.budget import metered
from neo.masking.by_name.nested_fields import HOLDER_PATTERN, name_parts, payment_hits
from neo.masking.by_name.reader import FieldReader
from neo.masking.by_name.sibling_fields import Field, Spot, below
from neo.masking.hit import Hit, Reason, Spans, Syntax
from neo.masking.names import vocabulary
from neo.masking.names.matching import (
    Names,
    is_count,
    is_switch,
)
from neo.masking.syntax import json_text, markup
from neo.masking.syntax.escapes import markup_value, string_value, url_value

_FOREIGN_PAIR = re.compile(rb'([^")]++)(?:\)=\(([^)"\\\n\xff]*+)|";s:\d++:"([^"\xff]*+))')
_IDENTIFIER = re.compile(rb"[a-z_]{0,24}|[A-Z][a-z]+(?:-[A-Z][a-z]+)*")
_HOLDER = re.compile(HOLDER_PATTERN, re.IGNORECASE)
_SPACES = re.compile(rb">?\s*+")
QUERY_ONLY = {name.encode(): Reason("token", f"name {name} in a query", echoes=True) for name in vocabulary.QUERY_ONLY}

_PLAIN_STRING = re.compile(rb' ?"([^"\\\xff]*+)"')
_QUERY_VALUE = re.compile(rb"""(?:[^&#\s"'<>\\`\xff]++|'(?=\w))*+""")
_WORD_VALUE = re.compile(rb"""(?:[^&;,?\s"'<>\\`)}\]\xff]++|['?,;](?=[\w!$*@]++(?![=:.-])))*+""")
_ATTRIBUTE_VALUE = re.compile(rb""""([^"\xff]*+)|'([^'\xff]*+)""")
_UNQUOTED = re.compile(rb"[\w@.+=/\x80-\xf4-]++")
_LINE_VALUE = re.compile(rb"""[^\r\n"<\\\xff]*+""")
_PROSE_VALUE = re.compile(rb"""[^\s"'<>\\,;\xff]++(?:[ ](?:[\d(][\d()-]*+|[A-Z][\w\x80-\xf4'-]*+)(?![:=])){0,6}+""")
_LOOKS_LIKE_DATA = re.compile(rb"\A[A-Z\xc3-\xf4]|\A.{40}|\d")
# The quote after `placeholder="Password:` ends a string and opens none.
_CLOSING_QUOTE = re.compile(
    rb"""["'](?:\s*+(?:[,:+]\s*+["'{\[\w]|[}\])]*+\s*+(?:[,;<\xff]|\Z)|/?>)|\s++[\w:-]++[=>])"""
)
_MAY_NAME_A_FILE = ("name mobile", "name zip")
_PHONE_DIGITS = re.compile(rb"\d(?:\D{0,3}+\d){3}")
_FETCH_OPTION = "name credential"
_FETCH_MODES = (b"same-origin", b"include", b"omit")
_NO_VALUE = frozenset({b"nan", b"null", b"none", b"nil", b"undefined", b"true", b"false"})


def spot_of(text: bytes, start: int, end: int) -> Spot:
    """The end of a key lies outside every string, which is where a walk over objects must begin."""
    if text[end - 1] == ord(":") or text[end - 2] in b"\"'":
        return end, "object"
    return start, "query" if text[start - 1 : start] in b"?&;#\xff" else "tag"


class PairReader(FieldReader):
    """Reads the value after `name:` or `name=`."""

    def __init__(self, text: bytes, syntax: Syntax, names: Names, judge: Callable[[bytes], Reason | None]) -> None:
        super().__init__(text, syntax, names, judge)
        self._keys: dict[bytes, Reason] = {}
        """The JSON keys met so far, as written: a list repeats them."""

    def _read(self, start: int, end: int) -> Field | None:
        text = self._text
        written = text[start:end]
        if (known := self._keys.get(written)) and (plain := _PLAIN_STRING.match(text, end)):
            return self._plain(start, plain, known)
        if text[start] in b"?&;":
            return self._query_only(start, end)
        if written.endswith((b"(", b':"')):
            return self._foreign(start)
        if text[end - 1] in b"\"'":
            return self._listed(start, end)
        if text[end - 1] == ord("{"):
            hits = name_parts(text, end - 1)
            return Field((end, "object"), hits[0].reason, hits) if hits else None
        name = text[start : end - 1].rstrip().removesuffix(b"]")
        quote = name[-1:] if name[-1] in b"\"'" else b""
        name = string_value(name.removesuffix(quote))
        reason = self._judge(name)
        if reason is None:
            hits = payment_hits(text, end) if quote and _HOLDER.fullmatch(text, start, end) else []
            return Field((end, "object"), hits[0].reason, hits) if hits else None
        if not quote:
            hits = (self._assigned if text[end - 1] == ord("=") else self._labelled)(name, start, end, reason)
        elif plain := _PLAIN_STRING.match(text, end):
            self._keys[written] = reason
            return self._plain(start, plain, reason)
        else:
            hits = [] if text.endswith(b"?'", 0, start) else self._data(name, self._skip_spaces(end), reason, quote)
        if hits and hits[-1].end > self._done:
            self._done = hits[-1].end
        return Field(spot_of(text, start, end), reason, hits)

    def _plain(self, start: int, plain: re.Match[bytes], reason: Reason) -> Field | None:
        """A quoted name with a string that has no escapes."""
        value = plain[1]
        if reason.rule in _MAY_NAME_A_FILE and value.startswith((b"/", b"http")):
            return None
        if value in _FETCH_MODES and reason.rule == _FETCH_OPTION:
            return None
        spot = spot_of(self._text, start, plain.start())
        if self._text[start - 2 : start] == b'?"':  # A ternary.
            return Field(spot, reason, [])
        first, self._done = plain.span(1)
        return Field(spot, reason, [Hit(first, self._done, reason, value)])

    def _foreign(self, start: int) -> Field | None:
        pair = _FOREIGN_PAIR.match(self._text, start)
        if not pair or not (reason := self._judge(pair[1])):
            return None
        first, self._done = pair.span(pair.lastindex or 0)
        return Field((start, "tag"), reason, [Hit(first, self._done, reason, self._text[first : self._done])])

    def _listed(self, start: int, end: int) -> Field | None:
        text = self._text
        reason = self._judge(text[start : end - 1].rstrip(b"\"', "))
        value = json_text.SCALAR.match(text, end - 1)
        if not reason or not value or text[value.end() : value.end() + 1] not in (b")", b"]"):
            return None
        hit = json_text.scalar_hit(text, value.span(), reason)
        return None if _IDENTIFIER.fullmatch(hit.value) else Field((start, "tag"), reason, [hit])  # A list of names.

    def _query_only(self, start: int, end: int) -> Field | None:
        name = self._text[start + 1 : end - 1].lower()
        reason = self._judge(name) or QUERY_ONLY[name]
        hit = self._query_value(end, reason)
        is_random = len(hit.value) >= 12 and b" " not in hit.value and re.search(rb"\d", hit.value)
        has_state = name == b"code" and re.search(rb"[?&;]state=", self._text[max(start - 200, 0) : hit.end + 12])
        if not (is_random or has_state or len(hit.value) > 100 or self._judge(name)):
            return None
        self._done = hit.end
        return Field((start, "query"), reason, [hit])

    def _skip_spaces(self, position: int) -> int:
        found = _SPACES.match(self._text, position)
        return found.end() if found else position

    def _data(self, name: bytes, position: int, reason: Reason, quote: bytes) -> list[Hit]:
        """A JSON or JavaScript value, with everything below it."""
        text = self._text
        if text[position : position + 1] in (b"{", b"["):
            values = json_text.Values(text, position, ends=b";<(\xff" if self._is_code(position) else b";<\xff")
            hits = []
            for span, place in values:
                key = next((step for step in place[:-4:-1] if isinstance(step, str)), "")
                hits.append(json_text.scalar_hit(text, span, below(reason, key.encode(), self._names), quote))
            self._done = values.end
            return hits
        found = json_text.SCALAR.match(text, position)
        if found is None:
            word = None if self._is_code(position) else _UNQUOTED.match(text, position)
            return [Hit(*word.span(), reason, word[0])] if word and word[0].lower() not in _NO_VALUE else []
        hit = json_text.scalar_hit(text, found.span(), reason, quote)
        if reason.kind != "custom" and hit.type != b"string":
            is_ordinary = is_switch(name) if hit.type == b"boolean" else len(hit.value) < 8 and is_count(name)
            return [] if is_ordinary else [hit]
        return [] if hit.value in _FETCH_MODES and reason.rule == _FETCH_OPTION else [hit]

    def _opens_string(self, position: int) -> bool:
        mark = self._text[position : position + 1]
        if mark == b'"' and self._syntax == "json":  # A name without quotes can only stand within a string.
            return False
        return mark in (b'"', b"'", b"`") and not _CLOSING_QUOTE.match(self._text, position)

    def _assigned(self, name: bytes, start: int, end: int, reason: Reason) -> list[Hit]:
        text = self._text
        before = text[max(start - 6, 0) : start]
        if text[end : end + 1] == b"=" or before == b"xmlns:" or name == b"accesskey":
            return []
        in_query = before.endswith((b"?", b"&", b"#", b"&amp;")) and not before.endswith(b"&&")
        if in_query or (start == 0 and self._syntax == "form"):
            return [self._query_value(end, reason)]
        position = self._skip_spaces(end)
        is_attribute = self._syntax in ("html", "xml") and position == end and not self._is_code(start)
        if is_attribute and before[-1:].isspace() and (quoted := _ATTRIBUTE_VALUE.match(text, position)):
            first, last = quoted.span(quoted.lastindex or 0)
            return [Hit(first, last, reason, markup_value(text[first:last]))]
        if self._opens_string(position):
            return self._data(name, position, reason, b"")
        if self._is_code(start) and before[-1:] not in (b'"', b"'"):
            return self._in_code(name, position, reason)
        if self._opens_data(position):
            return self._data(name, position, reason, b"")
        is_spaced = text[end - 2 : end - 1] == b" "
        found = _WORD_VALUE.match(text, position if is_spaced else end)
        if found is None or found[0].lower() in _NO_VALUE or (reason.kind == "phone" and found[0] in (b"no", b"yes")):
            return []
        return [Hit(*found.span(), reason, url_value(found[0]))]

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
        begins_line = before.rstrip(b" \t")[-1:] in (b"", b"\n", b">", b'"', b"\xff")
        begins_line = (begins_line or reason.kind == "cookie") and position > end
        found = (_LINE_VALUE if begins_line else _PROSE_VALUE).match(text, position)
        value = found[0].rstrip().rstrip(b".") if found else b""
        is_data = begins_line or reason.kind in ("password", "custom") or _LOOKS_LIKE_DATA.search(value)
        is_about_phones = reason.kind == "phone" and b" " in value and not _PHONE_DIGITS.search(value)
        if not is_data or is_about_phones or value.lower() in _NO_VALUE:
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
        return Spans([found.span() for found in metered(markup.CODE.finditer(self._text), 1)])
