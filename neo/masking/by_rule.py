"""Finds the values that the user's JSONPaths and CSS selectors name, and those that strict mode masks."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from neo.http.body import UnreadableBody
from neo.json_path import parse_pattern
from neo.masking.budget import metered
from neo.masking.by_name.forms import STRICT
from neo.masking.hit import EXEMPT, Hit, Reason, Span, Syntax, combine_formats
from neo.masking.names.matching import NameMatcher
from neo.masking.syntax import json_text, markup
from neo.rules.mask import MaskRules, split_by_kind, split_selector

_ALLOWED = Reason("", "allow")
_LINE = re.compile(rb"[^\r\n]+")
_SCRIPT_DATA = re.compile(rb"\s*+[\[{]")
_ESCAPED_ASCII = re.compile(rb"\\u00[3-7]")
_MAX_MARKUP_DEPTH = 512
_NO_END_TAG_NEEDED = frozenset(b"p li dt dd td th tr option optgroup thead tbody tfoot colgroup".split()) | markup.VOID
_NUMBER_ATTRIBUTE = "data-neo-part"
_NUMBER_MARK = "\ue000"
_NUMBERED_TEXT = re.compile(f"{_NUMBER_MARK}(\\d+){_NUMBER_MARK}")


class _MarkupValue(NamedTuple):
    span: Span
    attribute: bytes | None
    element: bytes
    """The name of the element that contains the value."""


class RuleFinder:
    def __init__(self, rules: MaskRules, names: NameMatcher) -> None:
        self._names = names
        self._strict = rules.strict
        _, exempt_paths, exempt_selectors = split_by_kind(rules.exempt)
        _, allowed_paths, allowed_selectors = split_by_kind(rules.allow)
        # The first rule that matches a value decides.
        self._paths = [
            *((parse_pattern(path), EXEMPT) for path in exempt_paths),
            *((parse_pattern(path), Reason("custom", f"paths: {path}", mask_repeats=True)) for path in rules.paths),
            *((parse_pattern(path), _ALLOWED) for path in allowed_paths),
        ]
        self._selectors = [
            *((selector, EXEMPT) for selector in exempt_selectors),
            *(
                (selector, Reason("custom", f"selectors: {selector}", mask_repeats=True))
                for selector in rules.selectors
            ),
            *((selector, _ALLOWED) for selector in allowed_selectors),
        ]

    def find(self, text: bytes, syntaxes: Sequence[Syntax]) -> list[Hit]:
        if not (self._paths or self._selectors or self._strict):
            return []
        return combine_formats([self._hits(text, syntax) for syntax in syntaxes])

    def _hits(self, text: bytes, syntax: Syntax) -> list[Hit]:
        if syntax == "json":
            return self._json_hits(text, 0, len(text))
        if syntax in ("html", "xml"):
            return self._markup_hits(text, syntax)
        if self._strict and syntax in ("text", "code"):
            return [markup.text_hit(text, line.span(), STRICT) for line in metered(_LINE.finditer(text), 2)]
        return []

    def _json_hits(self, text: bytes, start: int, end: int) -> list[Hit]:
        data = text[start:end]
        paths = [(pattern, reason) for pattern, reason in self._paths if _may_match(pattern.steps, data)]
        if not paths and not self._strict:
            return []
        if not json_text.is_valid(data) and self._strict:  # Words outside any string would stay readable.
            return [markup.text_hit(text, (start, end), STRICT)]
        hits = []
        for (first, last), path in json_text.Values(data):
            reason = next((reason for pattern, reason in paths if pattern.covers(path)), None)
            if reason is None and self._strict:
                key = next((step for step in reversed(path) if isinstance(step, str)), "")
                reason = _ALLOWED if self._names.is_allowed(key.encode()) else STRICT
            if reason and reason is not _ALLOWED:
                hits.append(json_text.scalar_hit(text, (start + first, start + last), reason))
        return hits

    def _markup_hits(self, text: bytes, syntax: Syntax) -> list[Hit]:
        values, numbered = _number_values(text, syntax)
        reasons = self._match_selectors(values, numbered) if self._selectors else {}
        hits = []
        for number, value in enumerate(values):
            reason = reasons.get(number)
            if reason is None and value.element == b"script" and not value.attribute:
                is_data = _SCRIPT_DATA.match(text, *value.span) and not json_text.is_too_deep(text[slice(*value.span)])
                if is_data:
                    hits += self._json_hits(text, *value.span)
                    continue
            if reason is None and self._strict and not _is_structural(value):
                reason = _ALLOWED if self._names.is_allowed(value.attribute or value.element) else STRICT
            if reason and reason is not _ALLOWED:
                hits.append(markup.text_hit(text, value.span, reason))
        return hits

    def _match_selectors(self, values: list[_MarkupValue], numbered: bytes) -> dict[int, Reason]:
        """Return the reason for each value that a selector matches, by the value's number.

        Lexbor keeps no positions, so it parses a copy in which each text and tag carries its numbers.
        """
        from selectolax.lexbor import LexborHTMLParser

        tree = LexborHTMLParser(numbered.decode(errors="replace"))
        reasons: dict[int, Reason] = {}
        for selector, reason in self._selectors:
            css, attribute = split_selector(selector)
            seen: set[int] = set()
            for selected in tree.css(css):
                if selected.mem_id in seen:
                    continue
                for node in [selected] if attribute else selected.traverse(include_text=True):
                    seen.add(node.mem_id)
                    if node.is_text_node or node.is_comment_node:
                        numbers = _NUMBERED_TEXT.findall(node.html or "")
                    else:
                        numbers = (node.attributes.get(_NUMBER_ATTRIBUTE) or "").split()
                    for number in _valid_numbers(numbers, len(values)):
                        value = values[number]
                        is_selected = value.attribute == attribute.encode() if attribute else not _is_structural(value)
                        if is_selected:
                            reasons.setdefault(number, reason)
        return reasons


def _valid_numbers(numbers: list[str], count: int) -> Iterator[int]:
    return (int(number) for number in numbers if number.isascii() and number.isdigit() and int(number[:12]) < count)


def _may_match(steps: tuple[tuple[str | int | None, bool], ...], text: bytes) -> bool:
    """Whether every key of the path may be in the text. If not, the slow reading of all values is skipped."""
    keys = [key for key, _ in steps if isinstance(key, str) and key.isascii() and key.isidentifier()]
    return all(key.encode() in text for key in keys) or _ESCAPED_ASCII.search(text) is not None


def _is_structural(value: _MarkupValue) -> bool:
    if value.attribute is None:
        return value.element == b"style"
    return value.attribute in markup.STRUCTURAL_ATTRIBUTES or value.attribute.startswith(b"xmlns:")


def _number_values(text: bytes, syntax: Syntax) -> tuple[list[_MarkupValue], bytes]:
    """Return every text and attribute value, and a copy of the document with their numbers written into it."""
    values: list[_MarkupValue] = []
    pieces = []
    element = b""
    copied = depth = 0
    mark = _NUMBER_MARK.encode()
    for part in markup.parts(text):
        if isinstance(part, tuple):
            if text[part[0] : part[1]].strip():
                pieces += [text[copied : part[0]].replace(b"<![CDATA[", b""), b"%b%d%b" % (mark, len(values), mark)]
                copied = part[0]
                values.append(_MarkupValue(part, None, element))
            continue
        name = part["name"].lower()
        element = b"" if part["closing"] else name
        if name not in _NO_END_TAG_NEEDED:
            depth = max(depth - 1, 0) if part["closing"] else depth + markup.is_opening(part)
        if depth > _MAX_MARKUP_DEPTH:  # Lexbor's time grows with the square of the depth.
            raise UnreadableBody("too deep")
        first = len(values)
        values += [_MarkupValue(span, attribute, name) for attribute, span in markup.attributes(part)]
        numbers = " ".join(map(str, range(first, len(values))))
        # Selectors do not look into a template, and HTML has no namespaces and no empty-element tags.
        parser_name = b"neo-template" if name == b"template" else name.rpartition(b":")[2] or name
        pieces += [text[copied : part.start("name")], parser_name, f' {_NUMBER_ATTRIBUTE}="{numbers}" '.encode()]
        pieces.append(text[part.end("name") : part.end()])
        if syntax == "xml" and part["attributes"].endswith(b"/"):
            pieces.append(b"</%b>" % parser_name)
        copied = part.end()
    return values, b"".join([*pieces, text[copied:]])
