"""Searches one masked body or head for candidates, in every layer of escapes, and names their places."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from itertools import accumulate
from typing import NamedTuple

from neo.masking.budget import spend
from neo.masking.document import Document
from neo.masking.hit import SEPARATOR, Hit, Reason, Spans, Syntax
from neo.masking.learning.locate import Locator, locator_of
from neo.masking.learning.pieces import Pieces
from neo.masking.learning.shapes import KINDS, Form, follows_greeting
from neo.rules.mask import Shape

_DELIMITERS = (b'"', b"'", b",", b";", b"\t", b"\n", b"\r", SEPARATOR, b"")
_BEFORE_A_FIELD = frozenset([*_DELIMITERS, b">", b"="])
_AFTER_A_FIELD = frozenset([*_DELIMITERS, b"<", b"&"])
_SPACES_READ = 80
_TITLES = re.compile(
    rb"(?i)(?>\b(?>prof|dr|med|dent|rer|nat|phil|jur|dipl|ing|mag|mrs?|ms|mme|sra?)\b[. -]*+|herr |frau )++\Z"
)
_SUFFIX = re.compile(rb"(?i)\A(?>\.| (?>[js]r|jun|sen)\.)?+(?> \([^()<>\"\n]{1,40}+\))?+")
_NAME_OF_SOMETHING = re.compile(rb"=(?!=)")


class Candidate(NamedTuple):
    depth: int
    """The layer of escapes that `start` and `end` refer to."""
    start: int
    end: int
    form: Form


class Sighting(NamedTuple):
    hit: Hit
    shape: Shape


class Scan:
    def __init__(self, text: bytes, syntaxes: list[Syntax]) -> None:
        self.document = Document(text, syntaxes, None, [], already_masked=True)
        self.is_head = syntaxes == ["head"]
        self._syntax = syntaxes[0]
        self._layers = list(map(Pieces, self.document.texts))
        self._segments: dict[int, tuple[list[int], list[bytes]]] = {}
        self._locators: dict[tuple[int, int], Locator] = {}
        self._forms: dict[Shape, dict[str | None, set[Form]]] = {}

    def candidates(self, shapes: Collection[Shape], is_wanted: Callable[[Form], object] = bool) -> Iterator[Candidate]:
        for depth, layer in enumerate(self._layers):
            for start, end, form in layer.candidates(shapes, is_wanted):
                spend(4)
                if not self.is_escaped(depth, start, end) and not _NAME_OF_SOMETHING.match(layer.text, end):
                    yield Candidate(depth, start, end, form)

    def forms_at(self, shape: Shape) -> dict[str | None, set[Form]]:
        """Return, for each place, the different candidates of this shape that fill a field there."""
        if shape not in self._forms:
            forms = self._forms[shape] = {}
            for candidate in filter(self.fills_its_field, self.candidates([shape])):
                forms.setdefault(self.place_of(candidate.start, candidate.depth), set()).add(candidate.form)
        return self._forms[shape]

    def is_escaped(self, depth: int, start: int, end: int) -> bool:
        """Whether the layer below has this span decoded, and so is the one to search."""
        layers = self.document.layers
        return depth < len(layers) and layers[depth].covered.contain(start, end)

    def may_be_masked_anywhere(self, candidate: Candidate) -> bool:
        """Whether it cannot be structure even where it has no place, as `Ada Berg` in a URL or as a key."""
        return len(candidate.form.words) > 1 or (self.is_head and candidate.form.shape == "phone")

    def written(self, candidate: Candidate) -> bytes:
        return self.document.texts[candidate.depth][candidate.start : candidate.end]

    def sighting(self, candidate: Candidate, rule: str) -> Sighting:
        depth, start, end, form = candidate
        hit = Hit(start, end, Reason(KINDS[form.shape], rule), self.written(candidate))
        return Sighting(self.document.to_text(hit, depth), form.shape)

    def touching(self, spans: Spans | None, candidates: Iterator[Candidate]) -> Iterator[Candidate]:
        """Keep the candidates that overlap one of the spans of the text itself. Without spans, keep all."""
        if spans is None:
            return candidates
        hits = ((candidate, self.sighting(candidate, "").hit) for candidate in candidates)
        return (candidate for candidate, hit in hits if spans.overlap(hit.start, hit.end))

    def fills_its_field(self, candidate: Candidate) -> bool:
        text, start, end = self.document.texts[candidate.depth], candidate.start, candidate.end
        before, after = text[max(start - _SPACES_READ, 0) : start], text[end : end + _SPACES_READ]
        if candidate.form.shape == "name":  # As in `Dr. med. Ada Berg jun. (Admin)`.
            before = _TITLES.sub(b"", before) if before.endswith(b" ") else before
            after = _SUFFIX.sub(b"", after)
        return before.rstrip(b" ")[-1:] in _BEFORE_A_FIELD and after.lstrip(b" ")[:1] in _AFTER_A_FIELD

    def follows_greeting(self, candidate: Candidate) -> bool:
        return follows_greeting(self.document.texts[candidate.depth], candidate.start)

    def place_of(self, position: int, depth: int = 0) -> str | None:
        """Join the places in each layer, from the outside in: `script $[*][1] $..b.children`. Structure has none."""
        if self.is_head:
            return None
        inner = self._place_in_layer(position, depth)
        if depth == 0 or inner is None:
            return inner
        above = self.document.layers[depth - 1].to_parent(Hit(position, position + 1, Reason("", ""), b""))
        outer = self.place_of(above.start, depth - 1)
        return None if outer is None else f"{outer} {inner}".strip()

    def _place_in_layer(self, position: int, depth: int) -> str | None:
        if depth not in self._segments:
            segments = self.document.texts[depth].split(SEPARATOR)
            self._segments[depth] = [0, *accumulate(len(segment) + 1 for segment in segments)], segments
        starts, segments = self._segments[depth]
        index = bisect_right(starts, position) - 1
        if (depth, index) not in self._locators:
            pieces = self._layers[depth] if len(segments) == 1 else Pieces(segments[index])
            self._locators[depth, index] = locator_of(pieces, "text" if depth else self._syntax)
        return self._locators[depth, index](position - starts[index])


Choose = Callable[[Scan], list[Sighting]]
"""Returns what to mask in one text."""
