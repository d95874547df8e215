"""Decides whether a reply may take the hits of the first one, by a search of the text around its changes."""

from collections.abc import Callable
from typing import NamedTuple

from neo.masking.by_rule import RuleFinder
from neo.masking.by_value.repeated_values import NamedValue, RepeatedValues
from neo.masking.document import Document, TextFinder
from neo.masking.hit import Spans, Syntax
from neo.masking.syntax.windows import Windows
from neo.masking.twins.twin import MaskedReply, Twin, twin_of


class FirstReply(NamedTuple):
    reply: MaskedReply
    allows: Callable[[Twin, Windows], bool]
    """Whether a twin's changes may stay readable, by what has been learned. It gets the text around them."""


class TwinFinder:
    def __init__(self, text_finder: TextFinder, rule_finder: RuleFinder) -> None:
        self._text_finder = text_finder
        self._rule_finder = rule_finder

    def find(
        self, first: FirstReply, text: bytes, syntaxes: list[Syntax], named: list[NamedValue]
    ) -> tuple[Twin, RepeatedValues] | None:
        """Return the twin, and the search for the values that only its exchange names.

        `named` are the values of its head and its request. This returns None if the reply needs a full search.
        """
        if (twin := twin_of(first.reply, text, syntaxes)) is None:
            return None
        own = [value for value in named + twin.values_to_repeat() if value not in first.reply.values]
        repeats = RepeatedValues.of(own)
        changed_echoes = {hit.value for hit in twin.changed_hits if hit.reason.is_echo}
        if not changed_echoes.issubset(value for value, _ in own) or (repeats and repeats.find(text, twin.hits)):
            return None
        return (twin, repeats) if not twin.changes or self._are_readable(twin, first, repeats) else None

    def _are_readable(self, twin: Twin, first: FirstReply, repeats: RepeatedValues) -> bool:
        windows, syntaxes = Windows(twin.text, twin.changes), first.reply.syntaxes
        if not first.allows(twin, windows):
            return False
        changes = Spans(twin.changes)
        if any(changes.overlap(hit.start, hit.end) for hit in self._rule_finder.find(twin.text, syntaxes)):
            return False
        document = Document(windows.text, syntaxes, self._text_finder, [])
        document.add_repeats(first.reply.repeats, repeats)
        return not any(windows.spans.overlap(hit.start, hit.end) for hit in document.new_hits())
