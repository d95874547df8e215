"""One text on its way to being masked: its layers of escapes, and the hits in each."""

import re
from collections.abc import Callable, Sequence
from itertools import chain

import re2

from neo.http.body import UnreadableBody
from neo.mask_token import TOKEN
from neo.masking.budget import metered, spend
from neo.masking.by_name.fields import FieldFinder
from neo.masking.by_value.patterns import URL_PASSWORD, find_shapes
from neo.masking.by_value.repeated_values import Echoes
from neo.masking.hit import BREAK, EXEMPT, Hit, Reason, Spans, Syntax, in_order
from neo.masking.names.matching import Names
from neo.masking.syntax import json_text
from neo.masking.syntax.escapes import Layer
from neo.rules.mask import MaskRules

MAX_LAYERS = 8
TOKENS = re.compile(TOKEN.pattern.encode())

_DELIMITED_SYNTAXES = frozenset({"json", "html", "xml", "head"})
_MARKS = re.compile(rb"""["'`<>{}\[\]\\&\n]|%(?!40|2[0B])""")
_BEFORE_A_VALUE = b'" =>:' + BREAK
_AFTER_A_VALUE = frozenset({b'"', b" ", b"<", b"&", b";", b",", b"}", b"", BREAK})

_TOO_DEEP = Reason("value", "escaped too many times")


class Finders:
    """All that looks at any text, whatever its format."""

    def __init__(self, rules: MaskRules, names: Names) -> None:
        self._fields = FieldFinder(names)
        self._patterns = [
            (re2.compile(pattern.encode()), Reason("custom", f"patterns: {pattern}")) for pattern in rules.patterns
        ]

    def find(self, text: bytes, syntaxes: Sequence[Syntax], below: Layer) -> list[Hit]:
        loose = find_shapes(text)
        contacts = [
            text.rindex(b":", 0, hit.start) + 1
            for hit in loose
            if hit.reason.kind in ("email", "phone") and text.endswith((b':"', b': "'), 0, hit.start)
        ]
        for pattern, reason in self._patterns:
            for found in metered(pattern.finditer(text), 8):
                start, end = found.span(1 if pattern.groups and found.start(1) >= 0 else 0)
                loose.append(Hit(start, end, reason, text[start:end]))
        if loose and below.stretches:
            # Here `%20ada@example.com` begins with "20". The layer below sees it as it is meant.
            covered = below.covered
            loose = [hit for hit in loose if hit.reason is URL_PASSWORD or not covered.hold(hit.start, hit.end)]
        hits = []
        for syntax in syntaxes:
            hits += self._fields.find(text, syntax, contacts)
        return hits + loose


class Document:
    def __init__(
        self, text: bytes, syntaxes: Sequence[Syntax], finders: Finders | None, hits: list[Hit], *, again: bool = False
    ) -> None:
        """`hits` are those that the format itself gave. Without `finders`, only echoes are looked for.

        `again` says that these rules have masked it before. A hit that touches a token is then one that the token
        brought about, as in `<token>@example.com`.
        """
        self._again = again
        self.text = text
        self._syntaxes = syntaxes
        self.texts = [text]
        """The text and each layer below it."""
        self._hits = [hits]
        self._late_hits: list[Hit] = []
        self._layers: list[Layer] = []
        while True:
            spend(len(text) // 32)
            below = Layer(text)
            if finders:
                self._hits[-1] += finders.find(text, syntaxes, below)
            spend(8 * len(self._hits[-1]))
            if not below.stretches:
                break
            if len(self._layers) == MAX_LAYERS:
                self._hits[-1] += [Hit(start, end, _TOO_DEEP, text[start:end]) for start, end, _ in below.stretches]
                break
            text, syntaxes = below.text, _syntaxes_below(syntaxes)
            self._layers.append(below)
            self.texts.append(text)
            self._hits.append([])

    def add(self, hits: list[Hit]) -> None:
        """On the same stretch, these yield to what was found before, whose kind says more."""
        spend(6 * len(hits))
        self._late_hits += hits

    def named_values(self) -> list[tuple[bytes, Reason]]:
        hits = list(chain(self._late_hits, *self._hits))
        if not hits or (self._again and not self._new_hits()):
            return []
        spared = {hit.value for hit in hits if hit.reason is EXEMPT}
        return [(hit.value, hit.reason) for hit in hits if hit.reason.echoes and hit.value not in spared]

    def add_echoes(self, echoes: Echoes) -> None:
        if echoes:
            for text, hits in zip(self.texts, self._hits, strict=True):
                hits += echoes.find(text, hits)

    def masked(self, token: Callable[[Hit], bytes]) -> tuple[bytes, list[Hit]]:
        """The text with its tokens, and the hits that they stand for."""
        hits = self._new_hits()
        if not hits:
            return self.text, hits
        masked = _replaced(self.text, hits, token)
        if "json" in self._syntaxes and self._may_break_json(hits, masked) and json_text.is_valid(self.text):
            hits = self._without_tokens(in_order(json_text.fitted(self.text, hits)))
            masked = _replaced(self.text, hits, token)
            if not json_text.is_valid(masked):
                raise UnreadableBody("too intricate")
        return masked, hits

    def is_settled_by(self, hits: list[Hit]) -> bool:
        """Whether the rest reads as before once these are masked: each is a plain value between plain marks."""
        if not hits:
            return True
        if not _DELIMITED_SYNTAXES.issuperset(self._syntaxes):
            return False
        text = self.text
        if _MARKS.search(b"".join([text[hit.start : hit.end] for hit in hits])):
            return False
        return all(
            text[hit.start - 1] in _BEFORE_A_VALUE and text[hit.end : hit.end + 1] in _AFTER_A_VALUE for hit in hits
        )

    def _new_hits(self) -> list[Hit]:
        hits = self._final_hits()
        return [hit for hit in hits if not _touches_token(self.text, hit)] if self._again else hits

    def _may_break_json(self, hits: list[Hit], masked: bytes) -> bool:
        return any(self.text.find(b'"', hit.start, hit.end) >= 0 for hit in hits) or not json_text.is_valid(masked)

    def _final_hits(self) -> list[Hit]:
        if not self._late_hits and not any(self._hits):
            return []
        hits = self._hits[-1]
        for layer, above in zip(reversed(self._layers), reversed(self._hits[:-1]), strict=True):
            hits = above + [layer.lift(hit) for hit in hits if hit.end > hit.start]
        hits = hits + self._late_hits
        if exempt := [hit for hit in hits if hit.reason is EXEMPT]:
            spared = Spans([(hit.start, hit.end) for hit in in_order(exempt)])
            hits = [hit for hit in hits if hit.reason is not EXEMPT and not spared.hold(hit.start, hit.end)]
        return in_order(self._without_tokens([hit for hit in hits if hit.end > hit.start]))

    def _without_tokens(self, hits: list[Hit]) -> list[Hit]:
        """A token is never masked again, in whole or in part."""
        if b"neo_" not in self.text:
            return hits
        tokens = Spans([found.span() for found in metered(TOKENS.finditer(self.text), 1)])
        return [
            hit
            for hit in hits
            if not (tokens.hold(hit.start, hit.end) or tokens.are_cut_at(hit.start) or tokens.are_cut_at(hit.end))
        ]


def _syntaxes_below(syntaxes: Sequence[Syntax]) -> list[Syntax]:
    """What is escaped within a script is still code. Anything else that is escaped is searched as text."""
    if "code" not in syntaxes:
        return ["text"]
    return ["code"] if len(syntaxes) == 1 else ["code", "text"]


def _touches_token(text: bytes, hit: Hit) -> bool:
    around = max(hit.start - 56, 0), hit.end + 56
    return any(token.end() >= hit.start and token.start() <= hit.end for token in TOKENS.finditer(text, *around))


def _replaced(text: bytes, hits: list[Hit], token: Callable[[Hit], bytes]) -> bytes:
    pieces: list[bytes] = []
    copied = 0
    for hit in hits:
        pieces += (text[copied : hit.start], hit.quote, token(hit), hit.quote)
        copied = hit.end
    pieces.append(text[copied:])
    return b"".join(pieces)
