"""Values that markup names: `<password>`, `<input name="password">`, and their JSON twin with `name` and `value`."""

import re
from functools import cached_property

from neo.masking.budget import metered, spend
from neo.masking.by_name.reader import FieldReader
from neo.masking.by_name.sibling_fields import Field, below
from neo.masking.hit import Hit, Reason, Span
from neo.masking.syntax import json_text, markup

_LABELS = (b"name", b"autocomplete", b"itemprop", b"property", b"key", b"id", b"type")
_ONLY_ON_CONTROLS = (b"id", b"type")
_CONTROLS = (b"input", b"textarea")
_BUTTONS = (b"submit", b"button", b"reset", b"image", b"checkbox", b"radio")
_JSON_PAIR = re.compile(rb'"\w+"\s*:\s*"([^"]*)"\s*,\s*"\w+"\s*:\s*')
_CAPTION = re.compile(rb">\s*+([^<:]++)(:?)\s*+</(\w++)>")
_CAPTIONED = re.compile(
    rb"((?:\s*+<(?:dd|td|span|b|strong|code|a|value|string)\b[^<>\xff]*+>){0,3}+)([^<\xff]*+)", re.IGNORECASE
)
_VALUE_ELEMENTS = {b"dt": (b"<dd",), b"th": (b"<td",), b"key": (b"<string", b"<value"), b"name": (b"<value",)}
# As captions, these more often head a product's details or a timetable.
_EVERYDAY_CAPTIONS = re.compile(r"name (?:pin|pan|pass|zip|mobile|phone|mail|session|cookie|token|auth\w*)")
_DIGIT_RUN = re.compile(rb"\d(?:[ ()./-]{0,2}\d){3}")
_WORD = re.compile(rb"[\w\xc3-\xf4]")
_CLOSING_TAG = re.compile(rb"</([^\s<>]++)")


def element_pattern(name: bytes) -> bytes:
    element = rb"<(?:[\w.-]+:)?%b[\s/>]" % name
    labelled = rb"""[\s"'/](?:%b)\s*=\s*["']?(?:[\w:/.-]+[ :/])?%b["'\s>/.\[]""" % (b"|".join(_LABELS), name)
    json_pair = rb'"(?:name|key|field|type|system|path)"\s*:\s*"(?:[\w/]*/)?%b"\s*,\s*"(?:rejected_?)?value"\s*:' % name
    return b"(?i)" + b"|".join([element, labelled, json_pair])


def caption_pattern(name: bytes) -> bytes:
    """As in `<dt>Phone</dt><dd>` and `<b>Last name:</b>`."""
    return rb">\s*(?:\w+ )?%b\s*(?::\s*</\w+|</(?:dt|th|key|name))>" % name


def _as_shown(hit: Hit) -> Hit:
    """A template that is indented anew shows the same text, which must keep its token."""
    hit.value = b" ".join(hit.value.split())
    return hit


class ElementReader(FieldReader):
    """Reads the field at a match of `element_pattern`."""

    def _read(self, start: int, end: int) -> Field | None:
        if pair := _JSON_PAIR.match(self._text, start):
            return self._json_pair(pair)
        if caption := _CAPTION.match(self._text, start, end):
            return self._captioned(caption)
        spend(8)
        tag = self._tag_around(start)
        if tag is None:
            self._done = start
            return None
        self._done = tag.end()
        if reason := self._judge(tag["name"]):
            own = [self._hit(span, reason, name) for name, span in markup.data_attributes(tag)]
            return Field((tag.start(), "element"), reason, own + self._content(tag, reason))
        return self._labelled(tag)

    def _json_pair(self, pair: re.Match[bytes]) -> Field | None:
        reason = self._judge(pair[1])
        value = json_text.SCALAR.match(self._text, pair.end())
        if not reason or not value:
            return None
        self._done = value.end()
        return Field((pair.start(), "form"), reason, [json_text.scalar_hit(self._text, value.span(), reason)])

    def _captioned(self, caption: re.Match[bytes]) -> Field | None:
        reason = self._judge(caption[1].rstrip())
        value = _CAPTIONED.match(self._text, caption.end())
        if not reason or not value:
            return None
        element = caption[3].lower()
        if (expected := _VALUE_ELEMENTS.get(element)) and not value[1].lstrip().lower().startswith(expected):
            return None
        is_everyday = element not in (b"key", b"name") and _EVERYDAY_CAPTIONS.fullmatch(reason.rule)
        if is_everyday and not _DIGIT_RUN.search(value[2]):
            return None
        hit = _as_shown(markup.text_hit(self._text, value.span(2), reason))
        return Field((caption.start(), "tag"), reason, [hit]) if _WORD.search(hit.value) else None

    def _tag_around(self, position: int) -> re.Match[bytes] | None:
        start = position + 1
        for _ in range(8):  # An earlier attribute may hold a `<` of its own.
            start = self._text.rfind(b"<", self._done, start)
            if start < 0:
                break
            if (tag := markup.TAG.match(self._text, start)) and tag.end() > position:
                return tag
        return None

    def _labelled(self, tag: re.Match[bytes]) -> Field | None:
        spans = dict(markup.attributes(tag))
        values = {name: self._text[start:end] for name, (start, end) in spans.items()}
        element = tag["name"].lower()
        if element == b"button" or values.get(b"type", b"").lower() in _BUTTONS:
            return None
        labels = [label for label in _LABELS if element in _CONTROLS or label not in _ONLY_ON_CONTROLS]
        reason = next(filter(None, (self._judge(values[label]) for label in labels if label in values)), None)
        if reason is None:
            return None
        hits = [markup.text_hit(self._text, spans[name], reason) for name in (b"value", b"content") if name in spans]
        if not hits and (element == b"textarea" or b"itemprop" in spans or self._syntax != "html"):
            hits = self._content(tag, reason)
        return Field((tag.start(), "form"), reason, hits)

    def _content(self, tag: re.Match[bytes], reason: Reason) -> list[Hit]:
        """Every text and attribute below the element."""
        if not markup.opens(tag):
            return []
        name = tag["name"].lower()
        is_closed = self._last_closing_tags.get(name, -1) > tag.start()
        # A `<token>` that nothing closes is a placeholder in prose, unless the document was cut within it.
        if not is_closed and self._syntax != "xml" and (self._syntax != "html" or self._last_tag > tag.start()):
            return []
        hits = []
        depth = 0
        inner = b""
        for part in markup.parts(self._text, tag.start()):
            if isinstance(part, tuple):
                hit = self._hit(part, reason, inner)
                hits.append(_as_shown(hit) if self._syntax == "html" and name != b"textarea" else hit)
                self._done = part[1]
                continue
            self._done = part.end()
            if part["name"].lower() == name:
                depth += -1 if part["closing"] else markup.opens(part)
                if depth == 0:
                    break
            inner = b"" if part["closing"] else part["name"]
            if part.start() > tag.start():
                hits += [self._hit(span, reason, attribute) for attribute, span in markup.data_attributes(part)]
        return hits

    def _hit(self, span: Span, reason: Reason, name: bytes) -> Hit:
        is_own_text = name and self._judge(name) == reason
        return markup.text_hit(self._text, span, reason if is_own_text else below(reason, name, self._names))

    @cached_property
    def _last_closing_tags(self) -> dict[bytes, int]:
        return {found[1].lower(): found.start() for found in metered(_CLOSING_TAG.finditer(self._text), 1)}

    @cached_property
    def _last_tag(self) -> int:
        return self._text.rfind(b"<")
