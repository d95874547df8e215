"""Decodes backslash, entity and percent escapes, and maps positions back to the escaped text.

The segments of a text that hold escapes are decoded, one kind of escape at a time, and joined into a layer below it. A
hit in that layer is mapped back to the bytes in the text above.
"""

import html
import json
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import quote_from_bytes

import msgspec

from neo.masking.budget import metered, spend
from neo.masking.hit import SEPARATOR, Hit, Spans


class EscapeKind(NamedTuple):
    first_byte: bytes
    escape: re.Pattern[bytes]
    decode_one: Callable[[bytes], bytes]
    encode: Callable[[bytes], bytes]

    def decode(self, text: bytes) -> bytes:
        spend(text.count(self.first_byte))
        decode_one = self.decode_one
        return self.escape.sub(lambda found: decode_one(found[0]), text)


@lru_cache(maxsize=4096)
def _decode_backslash(escape: bytes) -> bytes:
    if escape[1:2] == b"x":
        return chr(int(escape[2:], 16)).encode()
    return b"'" if escape == b"\\'" else str(json.loads(b'"%b"' % escape)).encode(errors="surrogatepass")


@lru_cache(maxsize=4096)
def _decode_entity(escape: bytes) -> bytes:
    return html.unescape(escape.decode()).encode()


@lru_cache(maxsize=1024)
def _decode_percent(escape: bytes) -> bytes:
    return bytes.fromhex(escape[1:].decode()).replace(SEPARATOR, b"\xfe")


BACKSLASH = EscapeKind(
    b"\\",
    re.compile(
        rb"""\\(?:["'\\/bfnrt]|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|u\w{4}|x\w\w)""".replace(rb"\w", b"[0-9a-fA-F]")
    ),
    _decode_backslash,
    lambda text: text.replace(b"\\", b"\\\\").replace(b'"', b'\\"'),
)
ENTITY = EscapeKind(
    b"&",
    re.compile(rb"&(?:#\d{1,7}+;?|#[xX][0-9a-fA-F]{1,6}+;?|[A-Za-z][A-Za-z0-9]{1,30};)"),
    _decode_entity,
    lambda text: text.replace(b"&", b"&amp;").replace(b'"', b"&quot;"),
)
PERCENT = EscapeKind(
    b"%", re.compile(rb"%[0-9a-fA-F]{2}"), _decode_percent, lambda text: quote_from_bytes(text).encode()
)

# Each entry has a pattern from a segment's first escape to its end, and the delimiters after which it begins. Outer
# kinds of escape come first.
_SEGMENTS = (
    (BACKSLASH, re.compile(BACKSLASH.escape.pattern + rb'(?>[^"\\\xff]++|\\[^\xff])*+'), (b'"', SEPARATOR)),
    (ENTITY, re.compile(ENTITY.escape.pattern + rb'[^"<>\xff]*+'), (b'"', b">", b"<", SEPARATOR)),
    (PERCENT, re.compile(PERCENT.escape.pattern + rb'[^"<>\xff]*+'), (b'"', b">", b"<", SEPARATOR)),
)
_ENTITY_QUOTE = re.compile(rb"&(?:quot|#0*34|#x22);")


def unescape_string(content: bytes) -> bytes:
    """Decode the text between the quotes of a JSON or JavaScript string."""
    if ord("\\") not in content:  # `in` finds an int ten times faster than a string of one byte.
        return content
    try:
        return str(msgspec.json.decode(b'"%b"' % content)).encode()
    except (msgspec.DecodeError, UnicodeError):
        return BACKSLASH.decode(content)


def unescape_markup(content: bytes) -> bytes:
    return ENTITY.decode(content) if ord("&") in content else content


def unescape_url(content: bytes) -> bytes:
    return PERCENT.decode(content) if ord("%") in content else content


class Layer:
    """Holds the escaped segments of the text above, decoded once."""

    def __init__(self, above: bytes) -> None:
        self._above = above
        self.segments: list[tuple[int, int, EscapeKind]] = []
        self._pieces: list[bytes] = []
        self._positions: dict[int, tuple[list[int], list[tuple[int, int, int]]]] = {}
        last_end = 0
        for start, _, end, kind in _find_segments(above):
            if start < last_end:
                continue
            raw = above[start:end]
            if kind is BACKSLASH and b'\\"' not in raw and _ENTITY_QUOTE.search(raw):
                kind = ENTITY  # JSON in an attribute: the backslashes are the JSON's own.
            piece = unescape_string(raw) if kind is BACKSLASH else kind.decode(raw)
            if piece != raw:
                self.segments.append((start, end, kind))
                self._pieces.append(piece)
                last_end = end
        self.text = SEPARATOR.join(self._pieces)

    @cached_property
    def covered(self) -> Spans:
        """The spans of the text above that this layer decodes."""
        return Spans([(start, end) for start, end, _ in self.segments])

    def segment_at(self, position: int) -> tuple[int, int, EscapeKind]:
        """Return the segment of the text above that a position in this layer was decoded from."""
        return self.segments[bisect_right(self._starts, position) - 1]

    def to_parent(self, hit: Hit) -> Hit:
        """Return the same hit with its position in the text above."""
        index = bisect_right(self._starts, hit.start) - 1
        start = self._position_above(index, hit.start, is_end=False)
        end = self._position_above(index, min(hit.end, self._starts[index] + len(self._pieces[index])), is_end=True)
        quote = hit.quote and self.segments[index][2].encode(hit.quote)
        return Hit(start, end, hit.reason, hit.value, hit.type, quote)

    @cached_property
    def _starts(self) -> list[int]:
        starts = [0]
        for piece in self._pieces:
            starts.append(starts[-1] + len(piece) + len(SEPARATOR))
        return starts

    def _position_above(self, index: int, position: int, *, is_end: bool) -> int:
        if index not in self._positions:
            self._positions[index] = self._escapes_of(index)
        starts, escapes = self._positions[index]
        nearest = bisect_right(starts, position) - 1
        if nearest < 0:
            return self.segments[index][0] + position - self._starts[index]
        end, start_above, end_above = escapes[nearest]
        if position >= end:
            return end_above + position - end
        return end_above if is_end and position > starts[nearest] else start_above

    def _escapes_of(self, index: int) -> tuple[list[int], list[tuple[int, int, int]]]:
        """Return where each decoded escape starts in this layer, and then where it ends with its span above."""
        start, end, kind = self.segments[index]
        spend(2 * self._above.count(kind.first_byte, start, end))
        starts, escapes = [], []
        shift = self._starts[index] - start
        for found in kind.escape.finditer(self._above, start, end):
            first, last = found.span()
            starts.append(first + shift)
            shift += len(kind.decode_one(found[0])) - (last - first)
            escapes.append((last + shift, first, last))
        return starts, escapes


def _find_segments(text: bytes) -> list[tuple[int, int, int, EscapeKind]]:
    segments = []
    for rank, (kind, pattern, delimiters) in enumerate(_SEGMENTS):
        if kind.first_byte[0] not in text:
            continue
        spend(text.count(kind.first_byte) // 8)
        end = 0
        for found in metered(pattern.finditer(text), 5):
            start = end
            first, end = found.span()
            for delimiter in delimiters:
                start = text.rfind(delimiter, start, first) + 1 or start
            segments.append((start, rank, end, kind))
    segments.sort()
    return segments
