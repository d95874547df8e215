"""Reads JSON by position and with no parser, so that cut, malformed and embedded JSON can be read too."""

import codecs
import re
from array import array
from collections.abc import Iterator
from itertools import accumulate

import msgspec

from neo.masking.budget import metered, spend
from neo.masking.hit import Hit, Reason, Span, Spans
from neo.masking.syntax.escapes import unescape_string

MAX_DEPTH = 200
OPEN_BRACE, _CLOSE_BRACE = b"{}"

JsonPath = list[str | int]

STRING = rb'"(?>[^"\\\xff]++|\\[^\xff])*+"?'
_SINGLE_QUOTED = rb"'(?>[^'\\\n\xff]++|\\[^\xff])*+'?"
_LITERAL = rb"-?\d[\w.+-]*+|(?:[Tt]rue|[Ff]alse)\b"
_TEMPLATE = rb"`[^`\"$\xff]*+`"
SCALAR = re.compile(b"|".join([STRING, _SINGLE_QUOTED, _TEMPLATE, _LITERAL]))
_PART = re.compile(
    rb"(?P<scalar>%b)(?P<colon>\s*+(?::|=>))?|(?P<word>[A-Za-z_$][\w$]*+)(?P<word_colon>\s*+:)?|[][{},;<(\xff]"
    % SCALAR.pattern
)
_STRINGS = re.compile(STRING)
_CLOSED_STRING = re.compile(rb"""(?s)(["'])(?:[^\\]|\\.)*?\1""")
_PLAIN_DECIMAL = re.compile(rb"-?\d+\.\d+")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_NOT_BRACES = _NOT_BRACKETS + b"[]"
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_VALIDATOR = msgspec.json.Decoder(msgspec.Raw)


class Values:
    """Iterates over strings, numbers and booleans, each with its path. The path list is reused: copy it to keep it."""

    def __init__(self, text: bytes, start: int = 0, *, ends: bytes | None = None) -> None:
        """With `ends`, only one value is read, and any of these characters ends it early."""
        self._text = text
        self._ends = ends
        self.end = start
        """How far the text has been read."""

    def __iter__(self) -> Iterator[tuple[Span, JsonPath]]:
        path: JsonPath = []
        for part in metered(_PART.finditer(self._text, self.end), 4):
            self.end = part.end()
            if part["colon"] or part["word_colon"]:
                if path:
                    key = part["word"] or unescape_string(part["scalar"].strip(b"\"'"))
                    path[-1] = key.decode(errors="replace")
            elif part["scalar"]:
                yield part.span(), path
            elif (mark := part[0]) in (b"{", b"["):
                path.append("" if mark == b"{" else 0)
            elif mark in (b"}", b"]"):
                del path[-1:]
            elif mark == b"," and path and isinstance(path[-1], int):
                path[-1] += 1
            elif self._ends and mark in self._ends:
                return
            if self._ends and not path:
                return


def scalar_hit(text: bytes, span: Span, reason: Reason, quote: bytes = b'"') -> Hit:
    start, end = span
    written = text[start:end]
    mark = written[:1]
    if mark in (b'"', b"'", b"`"):
        content = written[1:]
        if content.endswith(mark) and (not content.endswith(b"\\" + mark) or _CLOSED_STRING.fullmatch(written)):
            content = content[:-1]
        return Hit(start + 1, start + 1 + len(content), reason, unescape_string(content))
    if _PLAIN_DECIMAL.fullmatch(written):
        written = written.rstrip(b"0").rstrip(b".")  # 1.0 and 1 are one number.
    return Hit(start, end, reason, written, b"boolean" if mark.isalpha() else b"number", quote)


def is_valid(text: bytes) -> bool:
    """Whether the text is valid JSON or JSON Lines."""
    text = text.removeprefix(codecs.BOM_UTF8)
    try:
        _VALIDATOR.decode(text)
    except (msgspec.DecodeError, RecursionError):
        try:
            _VALIDATOR.decode_lines(text)
        except (msgspec.DecodeError, RecursionError):
            return False
    return True


def is_too_deep(text: bytes) -> bool:
    # Removing the strings is slow, so it is done only if the brackets of the whole text nest too deeply.
    return _may_be_too_deep(text) and _may_be_too_deep(_STRINGS.sub(b"", text))


def _may_be_too_deep(text: bytes) -> bool:
    steps = text.translate(_DEPTH_STEPS, _NOT_BRACKETS)
    spend(len(steps) // 16)
    return len(steps) > MAX_DEPTH and max(accumulate(array("b", steps))) > MAX_DEPTH


def align_to_values(text: bytes, hits: list[Hit]) -> list[Hit]:
    """Adjust sorted hits so that valid JSON stays valid. A hit that is not inside one string takes whole values."""
    values = [found.span() for found in metered(SCALAR.finditer(text), 1)]
    strings = Spans([(start + 1, end - 1) for start, end in values if text[start : start + 1] == b'"'])
    kept = []
    index = 0
    for hit in hits:
        if strings.contain(hit.start, hit.end):
            kept.append(msgspec.structs.replace(hit, quote=b"") if hit.quote == b'"' else hit)
            continue
        while index < len(values) and values[index][0] < hit.end:
            if values[index][1] > hit.start:
                kept.append(scalar_hit(text, values[index], hit.reason))
            index += 1
    return [hit for hit in kept if hit.end > hit.start]


def braces(text: bytes, start: int, end: int) -> bytes:
    """Return the braces between two positions, except those in strings. Both positions must be outside strings."""
    between = text[start:end]
    if OPEN_BRACE not in between and _CLOSE_BRACE not in between:
        return b""
    spend(len(between) // 8)
    return _STRINGS.sub(b"", between).translate(None, _NOT_BRACES)
