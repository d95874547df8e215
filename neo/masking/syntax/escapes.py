"""What lies behind backslash, entity and percent escapes.

The stretches of a text that hold escapes are decoded, one kind of escape at a time, and joined into a layer below
it. A hit in a layer is carried back up to the bytes that spelled it.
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
from neo.masking.hit import BREAK, Hit, Spans


class Scheme(NamedTuple):
    lead: bytes
    escape: re.Pattern[bytes]
    meaning: Callable[[bytes], bytes]
    spell: Callable[[bytes], bytes]

    def decode(self, text: bytes) -> bytes:
        spend(text.count(self.lead))
        meaning = self.meaning
        return self.escape.sub(lambda found: meaning(found[0]), text)


@lru_cache(maxsize=4096)
def _backslash_meaning(escape: bytes) -> bytes:
    if escape[1:2] == b"x":
        return chr(int(escape[2:], 16)).encode()
    return b"'" if escape == b"\\'" else str(json.loads(b'"%b"' % escape)).encode(errors="surrogatepass")


@lru_cache(maxsize=4096)
def _entity_meaning(escape: bytes) -> bytes:
    return html.unescape(escape.decode()).encode()


@lru_cache(maxsize=1024)
def _percent_meaning(escape: bytes) -> bytes:
    return bytes.fromhex(escape[1:].decode()).replace(BREAK, b"\xfe")


BACKSLASH = Scheme(
    b"\\",
    re.compile(
        rb"""\\(?:["'\\/bfnrt]|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|u\w{4}|x\w\w)""".replace(rb"\w", b"[0-9a-fA-F]")
    ),
    _backslash_meaning,
    lambda text: text.replace(b"\\", b"\\\\").replace(b'"', b'\\"'),
)
ENTITY = Scheme(
    b"&",
    re.compile(rb"&(?:#\d{1,7}+;?|#[xX][0-9a-fA-F]{1,6}+;?|[A-Za-z][A-Za-z0-9]{1,30};)"),
    _entity_meaning,
    lambda text: text.replace(b"&", b"&amp;").replace(b'"', b"&quot;"),
)
PERCENT = Scheme(b"%", re.compile(rb"%[0-9a-fA-F]{2}"), _percent_meaning, lambda text: quote_from_bytes(text).encode())

# Each runs from a stretch's first escape to its end. Outer kinds of escape come first.
_STRETCHES = (
    (BACKSLASH, re.compile(BACKSLASH.escape.pattern + rb'(?:[^"\\\xff]++|\\[^\xff])*+'), (b'"', BREAK)),
    (ENTITY, re.compile(ENTITY.escape.pattern + rb'[^"<>\xff]*+'), (b'"', b">", b"<", BREAK)),
    (PERCENT, re.compile(PERCENT.escape.pattern + rb'[^"<>\xff]*+'), (b'"', b">", b"<", BREAK)),
)
_ENTITY_QUOTE = re.compile(rb"&(?:quot|#0*34|#x22);")


def string_value(content: bytes) -> bytes:
    """What stands between the quotes of a JSON or JavaScript string, without its escapes."""
    if ord("\\") not in content:  # A number is found ten times sooner than a string of one byte.
        return content
    try:
        return str(msgspec.json.decode(b'"%b"' % content)).encode()
    except (msgspec.DecodeError, UnicodeError):
        return BACKSLASH.decode(content)


def markup_value(content: bytes) -> bytes:
    return ENTITY.decode(content) if ord("&") in content else content


def url_value(content: bytes) -> bytes:
    return PERCENT.decode(content) if ord("%") in content else content


class Layer:
    """The escaped stretches of the text above, decoded once."""

    def __init__(self, above: bytes) -> None:
        self._above = above
        self.stretches: list[tuple[int, int, Scheme]] = []
        self._pieces: list[bytes] = []
        self._positions: dict[int, tuple[list[int], list[tuple[int, int, int]]]] = {}
        last_end = 0
        for start, _, end, scheme in _stretches(above):
            if start < last_end:
                continue
            raw = above[start:end]
            if scheme is BACKSLASH and b'\\"' not in raw and _ENTITY_QUOTE.search(raw):
                scheme = ENTITY  # JSON in an attribute: the backslashes are the JSON's own.
            piece = string_value(raw) if scheme is BACKSLASH else scheme.decode(raw)
            if piece != raw:
                self.stretches.append((start, end, scheme))
                self._pieces.append(piece)
                last_end = end
        self.text = BREAK.join(self._pieces)

    @cached_property
    def covered(self) -> Spans:
        """What this layer stands for in the text above."""
        return Spans([(start, end) for start, end, _ in self.stretches])

    def lift(self, hit: Hit) -> Hit:
        """The same hit in the text above."""
        index = bisect_right(self._starts, hit.start) - 1
        start = self._position_above(index, hit.start, is_end=False)
        end = self._position_above(index, min(hit.end, self._starts[index] + len(self._pieces[index])), is_end=True)
        quote = hit.quote and self.stretches[index][2].spell(hit.quote)
        return Hit(start, end, hit.reason, hit.value, hit.type, quote)

    @cached_property
    def _starts(self) -> list[int]:
        starts = [0]
        for piece in self._pieces:
            starts.append(starts[-1] + len(piece) + len(BREAK))
        return starts

    def _position_above(self, index: int, position: int, *, is_end: bool) -> int:
        if index not in self._positions:
            self._positions[index] = self._escapes_of(index)
        starts, escapes = self._positions[index]
        nearest = bisect_right(starts, position) - 1
        if nearest < 0:
            return self.stretches[index][0] + position - self._starts[index]
        end, start_above, end_above = escapes[nearest]
        if position >= end:
            return end_above + position - end
        return end_above if is_end and position > starts[nearest] else start_above

    def _escapes_of(self, index: int) -> tuple[list[int], list[tuple[int, int, int]]]:
        """Where each escape's meaning starts here; and where it ends, with the escape's place above."""
        start, end, scheme = self.stretches[index]
        spend(2 * self._above.count(scheme.lead, start, end))
        starts, escapes = [], []
        shift = self._starts[index] - start
        for found in scheme.escape.finditer(self._above, start, end):
            first, last = found.span()
            starts.append(first + shift)
            shift += len(scheme.meaning(found[0])) - (last - first)
            escapes.append((last + shift, first, last))
        return starts, escapes


def _stretches(text: bytes) -> list[tuple[int, int, int, Scheme]]:
    stretches = []
    for rank, (scheme, pattern, bounds) in enumerate(_STRETCHES):
        if scheme.lead[0] not in text:
            continue
        spend(text.count(scheme.lead) // 8)
        end = 0
        for found in metered(pattern.finditer(text), 5):
            start = end
            first, end = found.span()
            for bound in bounds:
                start = text.rfind(bound, start, first) + 1 or start
            stretches.append((start, rank, end, scheme))
    stretches.sort()
    return stretches
