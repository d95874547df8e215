"""Decides whether a reply may take the hits of a searched one. In any doubt, it gets a full search."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from neo.masking.budget import metered
from neo.masking.by_rule import RuleFinder
from neo.masking.by_value.repeated_values import NamedElsewhere, RepeatedValues
from neo.masking.document import Document, TextFinder
from neo.masking.hit import SEPARATOR, Hit, Reason, Spans, Syntax
from neo.masking.names.labels import label_reason
from neo.masking.names.matching import MAX_NAME_BYTES, NameMatcher
from neo.masking.syntax import markup
from neo.masking.syntax.windows import Windows
from neo.masking.twins.twin import SearchedReply, Twin, twin_of

_TEXT_OR_STRING = re.compile(rb'[^<>"]+')


class Searched(NamedTuple):
    replies: Iterable[SearchedReply]
    """The replies of which this one may be a twin, the likeliest first."""
    allows: Callable[[Twin, Windows], bool]
    """Whether a twin's changes may stay readable, by what has been learned. It gets the text around them."""


class TwinFinder:
    def __init__(self, names: NameMatcher, text_finder: TextFinder, rule_finder: RuleFinder) -> None:
        self._names = names
        self._text_finder = text_finder
        self._rule_finder = rule_finder

    def find(
        self, searched: Searched, text: bytes, syntaxes: list[Syntax], elsewhere: NamedElsewhere
    ) -> tuple[Twin, RepeatedValues] | None:
        """Return the twin and the search for its exchange's values, or None if the reply needs a full search."""
        for first in searched.replies:
            if twin := twin_of(first, text, syntaxes):
                repeats = elsewhere.repeats_with(twin.values())
                if _has_the_same_echoes(twin, elsewhere, repeats) and self._are_harmless(twin, searched, repeats):
                    return twin, repeats
        return None

    def _are_harmless(self, twin: Twin, searched: Searched, repeats: RepeatedValues) -> bool:
        """Whether the changes need no masking, and make no other text need it."""
        if not twin.changes:
            return True
        text, first, windows = twin.text, twin.first, Windows(twin.text, twin.changes)
        if not searched.allows(twin, windows) or self._changes_a_label(twin):
            return False
        # The user's rules can reach any distance, so they search the whole text.
        if _findings(self._rule_finder.find(text, first.syntaxes)) != _findings(first.rule_hits):
            return False
        document = Document(windows.text, first.syntaxes, self._text_finder, [])
        document.add_repeats(repeats)
        found = [windows.to_text(hit.start, hit.end) for hit in document.new_hits()]
        found += [(hit.start, hit.end) for hit in self._text_finder.find_user_patterns(text)]
        masked = Spans([(hit.start, hit.end) for hit in twin.hits])
        return all(masked.contain(start, end) for start, end in found)

    def _changes_a_label(self, twin: Twin) -> bool:
        """A label, such as the title of a column, can name values that are far from it."""
        return any(
            self._labels_at(twin.first.text, start, end) != self._labels_at(twin.text, new_start, new_end)
            for start, end, new_start, new_end in twin.edits
        )

    def _labels_at(self, text: bytes, start: int, end: int) -> list[Reason]:
        around = _TEXT_OR_STRING.finditer(text, max(start - MAX_NAME_BYTES, 0), end + MAX_NAME_BYTES)
        touched = (found[0] for found in metered(around, 2) if found.start() <= end and start <= found.end())
        return [reason for label in touched if (reason := label_reason(self._names, markup.label_text(label)))]


def _findings(hits: list[Hit]) -> list[object]:
    return [(hit.reason, hit.value) for hit in hits]


def _has_the_same_echoes(twin: Twin, elsewhere: NamedElsewhere, repeats: RepeatedValues) -> bool:
    """Whether each echo is one in this exchange too, and the values that only this exchange names have no others."""
    if any(hit.reason.is_echo and repeats.kind_of(hit.value) != hit.reason.kind for hit in twin.hits):
        return False
    first = twin.first
    own = RepeatedValues.of([value for value in elsewhere.all() if value not in first.named] + twin.changed_values())
    if not own:
        return True
    by_rules = [hit for hit in twin.hits if hit.value not in first.learned]  # An echo goes before a learned hit.
    return not (own.find(twin.text, by_rules) or own.find(SEPARATOR.join(first.layers), []))
