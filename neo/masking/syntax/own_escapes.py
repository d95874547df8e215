"""Tells the escapes that a format calls for from those that a build added by mistake.

A token is made from the value as a client reads it. So `%40` is `@` in a URL, but not in a JSON string.
"""

import re
from collections.abc import Sequence
from functools import cached_property

from neo.masking.budget import metered, spend
from neo.masking.hit import Hit, Spans, Syntax
from neo.masking.syntax.escapes import BACKSLASH, ENTITY, PERCENT, Layer
from neo.masking.syntax.markup import CODE

_CONTEXT_BYTES = 200
# This is matched backwards from a value, and finds a sign of a URL or a form in the same word.
_REVERSED_URL = re.compile(rb"""[^\s"<>\xff]*?(?:[/?=#]|:(?i:otliam|let|sms))""")
_REVERSED_ELEMENT_TEXT = re.compile(rb"""[^<>"'\xff]*+>""")


def is_in_url(text: bytes, position: int) -> bool:
    return _follows(_REVERSED_URL, text, position)


class OwnEscapes:
    """Judges the escapes that one layer decodes. `outer` is the layer that holds its text, if there is one."""

    def __init__(self, text: bytes, syntaxes: Sequence[Syntax], layer: Layer, outer: Layer | None) -> None:
        self._text = text
        self._syntaxes = syntaxes
        self._layer = layer
        self._outer = outer

    def to_parent(self, hit: Hit) -> Hit:
        """Return the hit in the text above. Its value keeps the escapes that are not the format's own."""
        above = self._layer.to_parent(hit)
        if hit.reason.kind == "email" and ord("+") in hit.value:
            above = self._without_words_before(above)
        if above.end - above.start != hit.end - hit.start and not self._are_own(hit.start, above.start):
            above.value = self._text[above.start : above.end]
        return above

    def _without_words_before(self, address: Hit) -> Hit:
        """Whatever wrote `%40` writes a plus as `%2B`. So in `to+ada%40example.com`, the `+` is a space."""
        written = self._text[address.start : address.end]
        words, at, _ = written.partition(b"%40")
        skipped = words.rfind(b"+") + 1
        if not (at and 0 < skipped < len(words)) or address.reason.mask_repeats:  # A named field is masked whole.
            return address
        return Hit(address.start + skipped, address.end, address.reason, PERCENT.decode(written[skipped:]))

    def _are_own(self, position_below: int, position: int) -> bool:
        spend(2)
        text = self._text
        start, end, kind = self._layer.segment_at(position_below)
        if kind is BACKSLASH:
            if "json" in self._syntaxes or "code" in self._syntaxes or self._scripts.contain(position, position):
                return True
            is_quoted = (
                text.endswith(b'"', 0, start) or text.find(b"'", max(start, position - _CONTEXT_BYTES), position) >= 0
            )
            return is_quoted and not _follows(_REVERSED_ELEMENT_TEXT, text, position)
        if kind is ENTITY:
            is_attribute = text.endswith(b'="', 0, start)
            if self._scripts.contain(position, position):
                return is_attribute or _follows(_REVERSED_ELEMENT_TEXT, text, position)
            is_beside_tag = text.endswith((b">", b"<"), 0, start) or text.startswith(b"<", end)
            return "html" in self._syntaxes or "xml" in self._syntaxes or is_attribute or is_beside_tag
        if self._outer and self._outer.segment_at(position)[2] is PERCENT:
            return False
        return "head" in self._syntaxes or "form" in self._syntaxes or is_in_url(text, position)

    @cached_property
    def _scripts(self) -> Spans:
        scripts = CODE.finditer(self._text) if "html" in self._syntaxes else iter(())
        return Spans([found.span() for found in metered(scripts, 1)])


def _follows(reversed_pattern: re.Pattern[bytes], text: bytes, position: int) -> bool:
    return reversed_pattern.match(text[max(0, position - _CONTEXT_BYTES) : position][::-1]) is not None
