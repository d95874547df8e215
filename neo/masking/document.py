"""Holds one text while it is masked: its layers of escapes, and the hits in each layer."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain, compress

import re2

from neo.http.body import UnreadableBody
from neo.mask_token import TOKEN
from neo.masking.budget import metered, spend
from neo.masking.by_name.fields import FieldFinder
from neo.masking.by_value.patterns import URL_PASSWORD, find_patterns
from neo.masking.by_value.repeated_values import NamedValue, RepeatedValues
from neo.masking.by_value.request_values import RequestValues
from neo.masking.hit import EXEMPT, SEPARATOR, Hit, Reason, Span, Spans, Syntax, combine_formats, merge_overlaps
from neo.masking.names.matching import NameMatcher
from neo.masking.syntax import json_text
from neo.masking.syntax.escapes import Layer
from neo.masking.syntax.own_escapes import OwnEscapes
from neo.masking.syntax.windows import Windows
from neo.rules.mask import MaskRules

MAX_LAYERS = 8
TOKENS = re.compile(TOKEN.pattern.encode())

_MAX_TOKEN_BYTES = 56
_DELIMITED_SYNTAXES = frozenset({"json", "html", "xml", "head"})
_SYNTAX_CHARACTERS = re.compile(rb"""["'`<>{}\[\]\\&\n]|%(?!40|2[0B])""")
_STRUCTURE_CHARACTERS = re.compile(rb"""["`<>{}\[\]]""")
_BEFORE_A_VALUE = b'" =>:' + SEPARATOR
_AFTER_A_VALUE = frozenset({b'"', b" ", b"<", b"&", b";", b",", b"}", b"", SEPARATOR})

_TOO_DEEP = Reason("value", "escaped too many times")


class TextFinder:
    """Runs the searches that apply to every format: by name, by built-in pattern and by the user's patterns."""

    def __init__(self, rules: MaskRules, names: NameMatcher) -> None:
        self._names = names
        self._patterns = [
            (re2.compile(pattern.encode()), Reason("custom", f"patterns: {pattern}")) for pattern in rules.patterns
        ]

    @cached_property
    def _fields(self) -> FieldFinder:
        """It is slow to compile, and most readers of a store never need it."""
        return FieldFinder(self._names)

    def find(self, text: bytes, syntaxes: Sequence[Syntax], below: Layer) -> list[Hit]:
        by_value = find_patterns(text)
        contact_keys = _contact_key_ends(text, by_value) if by_value else []
        by_value += self.find_user_patterns(text)
        if by_value and below.segments:
            # In this layer `%20ada@example.com` begins with "20". The layer below finds the true address.
            covered = below.covered
            by_value = [
                hit for hit in by_value if hit.reason is URL_PASSWORD or not covered.contain(hit.start, hit.end)
            ]
        if len(syntaxes) == 1:
            return self._fields.find(text, syntaxes[0], contact_keys) + by_value
        return combine_formats([self._fields.find(text, syntax, contact_keys) for syntax in syntaxes]) + by_value

    def find_user_patterns(self, text: bytes) -> list[Hit]:
        hits = []
        for pattern, reason in self._patterns:
            for found in metered(pattern.finditer(text), 8):
                start, end = found.span(1 if pattern.groups and found.start(1) >= 0 else 0)
                hits += [Hit(start, end, reason, text[start:end])] if end > start else []
        return hits


class Document:
    def __init__(
        self,
        text: bytes,
        syntaxes: Sequence[Syntax],
        finder: TextFinder | None,
        hits: list[Hit],
        *,
        already_masked: bool = False,
    ) -> None:
        """Search the text, and each layer below it, in each of the syntaxes.

        `hits` are those that were found by splitting the format into fields. Without a `finder`, nothing is searched.
        `already_masked` says that the same rules have masked the text before. A hit that touches a token was then
        caused by that token, as in `<token>@example.com`, and is ignored.
        """
        self._already_masked = already_masked
        self._finder = finder
        self.text = text
        self.syntaxes = syntaxes
        self.texts = [text]
        """The text and each layer below it."""
        self._hits = [hits]
        self.added_hits: list[Hit] = []
        self.layers: list[Layer] = []
        self._own_escapes: list[OwnEscapes] = []
        outer = None
        while True:
            spend(len(text) // 32)
            below = Layer(text)
            if finder:
                hits += finder.find(text, syntaxes, below)
            if hits:
                spend(8 * len(hits))
            if not below.segments:
                break
            if len(self.layers) == MAX_LAYERS:
                hits += [Hit(start, end, _TOO_DEEP, text[start:end]) for start, end, _ in below.segments]
                break
            self.layers.append(below)
            self._own_escapes.append(OwnEscapes(text, syntaxes, below, outer))
            text, syntaxes, outer = below.text, _syntaxes_below(syntaxes), below
            self.texts.append(text)
            hits = []
            self._hits.append(hits)

    def add(self, hits: list[Hit]) -> None:
        """Add more hits. One that was found before wins on the same span, because its kind is more specific."""
        spend(6 * len(hits))
        self.added_hits += hits

    def to_text(self, hit: Hit, depth: int) -> Hit:
        """Return a hit in the layer at this depth with its position in the text itself."""
        for layer in reversed(self._own_escapes[:depth]):
            hit = layer.to_parent(hit)
        return hit

    def values_to_repeat(self) -> list[NamedValue]:
        hits = list(chain(self.added_hits, *self._hits))
        if not hits or (self._already_masked and not self.new_hits()):
            return []
        exempted = {hit.value for hit in hits if hit.reason is EXEMPT}
        return [(hit.value, hit.reason) for hit in hits if hit.reason.mask_repeats and hit.value not in exempted]

    def add_repeats(self, *searches: RepeatedValues | RequestValues | None) -> None:
        for repeats in filter(None, searches):
            for text, hits in zip(self.texts, self._hits, strict=True):
                hits += repeats.find(text, hits)

    def replace_hits(self, make_token: Callable[[Hit], bytes]) -> tuple[bytes, list[Hit]]:
        """Return the text with its tokens, and the hits that they replace."""
        hits = self.new_hits()
        if not hits:
            return self.text, hits
        masked = with_tokens(self.text, hits, make_token)
        if "json" in self.syntaxes and self._may_break_json(hits, masked) and json_text.is_valid(self.text):
            hits = self._without_tokens(merge_overlaps(json_text.align_to_values(self.text, hits)))
            masked = with_tokens(self.text, hits, make_token)
            if not json_text.is_valid(masked):
                raise UnreadableBody("too intricate")
        return masked, hits

    def is_final(self, hits: list[Hit], masked: bytes) -> bool:
        """Whether another search of the masked text would find nothing new.

        That is certain beside a plain value between delimiters. Beside any other, the nearest text is searched.
        """
        if not hits:
            return True
        if not _DELIMITED_SYNTAXES.issuperset(self.syntaxes) or _STRUCTURE_CHARACTERS.search(self._text_of(hits)):
            return False
        doubtful = [not self._is_plain_value(hit) for hit in hits]
        if not any(doubtful):
            return True
        windows = Windows(masked, compress(token_spans(masked, hits), doubtful))
        if 2 * len(windows.text) > len(masked):
            return False
        return not Document(windows.text, self.syntaxes, self._finder, [], already_masked=True).new_hits()

    def _is_plain_value(self, hit: Hit) -> bool:
        text, start, end = self.text, hit.start, hit.end
        is_delimited = text[start - 1] in _BEFORE_A_VALUE and text[end : end + 1] in _AFTER_A_VALUE
        return is_delimited and not _SYNTAX_CHARACTERS.search(text, start, end)

    def new_hits(self) -> list[Hit]:
        hits = self._merged_hits()
        return [hit for hit in hits if not _touches_token(self.text, hit)] if self._already_masked else hits

    def _may_break_json(self, hits: list[Hit], masked: bytes) -> bool:
        return b'"' in self._text_of(hits) or not json_text.is_valid(masked)

    def _text_of(self, hits: list[Hit]) -> bytes:
        text = self.text
        return b"".join([text[hit.start : hit.end] for hit in hits])

    def _merged_hits(self) -> list[Hit]:
        if not self.added_hits and not any(self._hits):
            return []
        hits = self._hits[-1]
        for layer, above in zip(reversed(self._own_escapes), reversed(self._hits[:-1]), strict=True):
            hits = above + [layer.to_parent(hit) for hit in hits if hit.end > hit.start]
        hits = hits + self.added_hits
        if exempt := [hit for hit in hits if hit.reason is EXEMPT]:
            exempted = Spans([(hit.start, hit.end) for hit in merge_overlaps(exempt)])
            hits = [hit for hit in hits if hit.reason is not EXEMPT and not exempted.contain(hit.start, hit.end)]
        return merge_overlaps(self._without_tokens([hit for hit in hits if hit.end > hit.start]))

    def _without_tokens(self, hits: list[Hit]) -> list[Hit]:
        """Drop the hits that would mask a token again, in whole or in part."""
        if b"neo_" not in self.text:
            return hits
        tokens = Spans([found.span() for found in metered(TOKENS.finditer(self.text), 1)])
        outside = [hit for hit in hits if not tokens.contain(hit.start, hit.end)]
        return [hit for hit in outside if not tokens.are_split_at(hit.start) and not tokens.are_split_at(hit.end)]


def _contact_key_ends(text: bytes, hits: list[Hit]) -> list[int]:
    """Return the end of each JSON key whose value begins with an e-mail address or a phone number."""
    return [
        text.rindex(b":", 0, hit.start) + 1
        for hit in hits
        if hit.reason.kind in ("email", "phone") and text.endswith((b':"', b': "'), 0, hit.start)
    ]


def _syntaxes_below(syntaxes: Sequence[Syntax]) -> list[Syntax]:
    """What is escaped within a script is still code. Anything else that is escaped is searched as text."""
    if "code" not in syntaxes:
        return ["text"]
    return ["code"] if len(syntaxes) == 1 else ["code", "text"]


def _touches_token(text: bytes, hit: Hit) -> bool:
    around = max(hit.start - _MAX_TOKEN_BYTES, 0), hit.end + _MAX_TOKEN_BYTES
    return any(token.end() >= hit.start and token.start() <= hit.end for token in TOKENS.finditer(text, *around))


def with_tokens(text: bytes, hits: list[Hit], make_token: Callable[[Hit], bytes]) -> bytes:
    pieces: list[bytes] = []
    copied = 0
    for hit in hits:
        pieces += (text[copied : hit.start], hit.quote, make_token(hit), hit.quote)
        copied = hit.end
    pieces.append(text[copied:])
    return b"".join(pieces)


def token_spans(masked: bytes, hits: list[Hit]) -> Iterator[Span]:
    """Yield where `with_tokens` put the token of each hit, with its quotes."""
    shift = 0
    for hit in hits:
        start = hit.start + shift
        token = TOKENS.match(masked, start + len(hit.quote))
        end = (token.end() if token else start) + len(hit.quote)
        yield start, end
        shift = end - hit.end
