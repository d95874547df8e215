"""Decides whether a reply may take the hits of a searched one, by a search of the text around its changes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from neo.masking.by_rule import RuleFinder
from neo.masking.by_value.repeated_values import NamedValue, RepeatedValues
from neo.masking.document import Document, TextFinder
from neo.masking.hit import SEPARATOR, Spans, Syntax
from neo.masking.syntax.windows import Windows
from neo.masking.twins.twin import SearchedReply, Twin, twin_of


class Searched(NamedTuple):
    replies: Iterable[SearchedReply]
    """The replies of which this one may be a twin, the likeliest first."""
    allows: Callable[[Twin, Windows], bool]
    """Whether a twin's changes may stay readable, by what has been learned. It gets the text around them."""


class TwinFinder:
    def __init__(self, text_finder: TextFinder, rule_finder: RuleFinder) -> None:
        self._text_finder = text_finder
        self._rule_finder = rule_finder

    def find(
        self, searched: Searched, text: bytes, syntaxes: list[Syntax], named: list[NamedValue]
    ) -> tuple[Twin, list[RepeatedValues]] | None:
        """Return the twin and the searches for its exchange's values, or None if the reply needs a full search.

        `named` are the values of its head and its request.
        """
        for first in searched.replies:
            if (twin := twin_of(first, text, syntaxes)) and _has_the_same_echoes(twin, named):
                repeats = [first.repeats, RepeatedValues.of(named + twin.values_to_repeat())]
                if not twin.changes or self._are_readable(twin, searched, repeats):
                    return twin, repeats
        return None

    def _are_readable(self, twin: Twin, searched: Searched, repeats: list[RepeatedValues]) -> bool:
        windows, syntaxes = Windows(twin.text, twin.changes), twin.first.syntaxes
        if not searched.allows(twin, windows):
            return False
        changes = Spans(twin.changes)
        if any(changes.overlap(hit.start, hit.end) for hit in self._rule_finder.find(twin.text, syntaxes)):
            return False
        document = Document(windows.text, syntaxes, self._text_finder, [])
        document.add_repeats(*repeats)
        return not any(windows.spans.overlap(hit.start, hit.end) for hit in document.new_hits())


def _has_the_same_echoes(twin: Twin, named: list[NamedValue]) -> bool:
    """Whether the values that only one of the two exchanges names are echoed in the same places."""
    first = twin.first
    own = [value for value in named if value not in first.named] + twin.values_to_repeat()
    if not {hit.value for hit in twin.changed_hits if hit.reason.is_echo}.issubset(value for value, _ in own):
        return False
    repeats = RepeatedValues.of(own)
    if repeats and (repeats.find(twin.text, twin.hits) or repeats.find(SEPARATOR.join(first.layers), [])):
        return False
    gone = first.named.difference(named)
    echoes = SEPARATOR.join({hit.value for hit in twin.hits if hit.reason.is_echo}) if gone else b""
    return not (echoes and RepeatedValues.of(gone).find(echoes, []))
