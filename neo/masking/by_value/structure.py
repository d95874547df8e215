"""Keeps an echo out of an application's structure and its fixed text.

This is for values that are one plain word. A customer may be called Page, and a cookie may hold `dashboard`. A longer
or a generated value is not there by chance, so it is masked wherever it stands.
"""

import re
from functools import cached_property

from neo.masking.budget import spend
from neo.masking.hit import Hit
from neo.masking.id_shape import looks_like_id
from neo.masking.names.labels import means_person
from neo.masking.names.people import is_common_word

_CONTEXT_BYTES = 120
_WORD = re.compile(rb"[A-Za-z]{1,15}")
_REST_OF_KEY = re.compile(rb'[\w.\[\]-]{0,60}+(?:"\s?:|=)')
# These are matched backwards from the word.
_KEY_START = re.compile(rb"""[\w.\[\]-]*+(?:\Z|"\s*+[{,]| ?[?&;\xff])""")
_IN_NAMING_ATTRIBUTE = re.compile(rb"""[\w -]*+["']=(?:ssalc|di|rof|ler|elor|epyt)\s|[\w:-]*+/?<""")
_IN_PATH = re.compile(rb"[\w.-]*+/([\w-]*+)")

# These show that a common word is meant as a name: a greeting or a title before it, or a field that it fills.
_GREETING = re.compile(rb"\b(?:hi|hello|hey|dear|welcome|back|thanks|you|by|mrs?|ms|miss|dr)[.,]? \Z", re.IGNORECASE)
_FIELD_START = re.compile(rb'(?:": ?"|value="|<[td]d>)\Z')
_CLASSES = re.compile(rb'class="([^"]*+)')
_ONLY_LETTERS = bytes(byte if bytes([byte]).isalpha() else ord(" ") for byte in range(256))
_BETWEEN_PARTS = (b" ", b", ", b"_", b"+", b"&nbsp;")


def _is_plain_word(value: bytes) -> bool:
    return bool(_WORD.fullmatch(value)) and not looks_like_id(value)


class Structure:
    def __init__(self, text: bytes) -> None:
        self._text = text

    def spare(self, echoes: list[Hit]) -> list[Hit]:
        """Drop the echoes of plain words that are structure or fixed text, unless two parts of a name meet there."""
        names = [hit for hit in echoes if hit.reason.kind == "name"]
        starts = {hit.start for hit in names}
        joined = set()
        for hit in names:
            for gap in _BETWEEN_PARTS:
                if hit.end + len(gap) in starts and self._text.startswith(gap, hit.end):
                    joined |= {hit.start, hit.end + len(gap)}
        return [hit for hit in echoes if hit.start in joined or not (_is_plain_word(hit.value) and self._is_fixed(hit))]

    def _is_fixed(self, hit: Hit) -> bool:
        spend(4)
        text, word, kind = self._text, hit.value, hit.reason.kind
        before = text[max(hit.start - _CONTEXT_BYTES, 0) : hit.start]
        backwards = before[::-1]
        if (_REST_OF_KEY.match(text, hit.end) and _KEY_START.match(backwards)) or _IN_NAMING_ATTRIBUTE.match(backwards):
            return True
        in_path = _IN_PATH.match(backwards)
        if in_path and means_person(in_path[1][::-1]):  # `/users/page`
            return False
        if self._is_common(word, kind):
            fills_field = _FIELD_START.search(before[-8:]) and text.startswith((b'"', b"<"), hit.end)
            return not fills_field and not _GREETING.search(before[-12:])
        if before.endswith(b"_") or text.startswith(b"_", hit.end):  # `__NEXT__`, but not `Berg_invoice.pdf`.
            return not word.istitle()
        return bool(in_path) and word.islower() and kind != "user"

    def _is_common(self, word: bytes, kind: str) -> bool:
        """A name is also a common word if the text has it in lower case, in a class or between two other words."""
        if kind == "name" and not word.islower() and word.lower() in self._own_words:
            return True
        return kind in ("name", "user") and is_common_word(word.decode())

    @cached_property
    def _own_words(self) -> set[bytes]:
        spend(len(self._text) // 24)
        in_classes = b" ".join(_CLASSES.findall(self._text)).translate(_ONLY_LETTERS).split()
        return {*in_classes, *self._text.split(b" ")[1:-1]}
