"""Defines a hit: a span of text to mask, or to exempt from masking.

All masking works on UTF-8 bytes and by position, so text outside the hits stays the same byte for byte.
"""

from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

import msgspec

from neo.http.body_format import BodyFormat

# This byte never occurs in UTF-8. It separates texts that are searched in one pass, and no hit crosses it.
SEPARATOR = b"\xff"

Syntax = BodyFormat | Literal["head"]
Span = tuple[int, int]

_START, _END = attrgetter("start"), attrgetter("end")


class Reason(NamedTuple):
    kind: str
    rule: str
    """The preview shows this description of the rule."""
    mask_repeats: bool = False
    """Whether the value is also masked where the exchange repeats it. The docs call a repeat an echo."""
    owner: str = ""
    """The person that a contact detail or a name belongs to, such as `author` for `author_email`."""

    @property
    def is_echo(self) -> bool:
        return self.rule.startswith("echo of")


EXEMPT = Reason("", "exempt")


class Hit(msgspec.Struct, gc=False):
    start: int
    end: int
    reason: Reason
    value: bytes
    """The format's own escapes are decoded, so the value gets the same token however the format writes it."""
    type: bytes = b"string"
    quote: bytes = b""
    """This quote goes around a token that replaces a bare number or boolean."""


def merge_overlaps(hits: list[Hit]) -> list[Hit]:
    """Sort the hits and merge those that overlap. If two have the same span, the earlier one gives the reason."""
    hits.sort(key=_END, reverse=True)  # Two stable sorts in C are faster than one with a key in Python.
    hits.sort(key=_START)
    kept: list[Hit] = []
    end = 0
    for hit in hits:
        if hit.start >= end:
            kept.append(hit)
        elif hit.end > end:
            last = kept[-1]
            kept[-1] = Hit(last.start, hit.end, last.reason, last.value[-256:] + hit.value)
        else:
            continue
        end = hit.end
    return kept


def combine_formats(hits_by_format: list[list[Hit]]) -> list[Hit]:
    """Join the hits that each possible format gave for one text. An exemption counts only if they all have it."""
    exemptions = [{(hit.start, hit.end) for hit in hits if hit.reason is EXEMPT} for hits in hits_by_format]
    agreed = set.intersection(*exemptions)
    return [
        hit for hits in hits_by_format for hit in hits if hit.reason is not EXEMPT or (hit.start, hit.end) in agreed
    ]


class Spans:
    """A sorted list of spans that do not overlap."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._starts = [start for start, _ in spans]
        self._ends = [end for _, end in spans]

    def contain(self, start: int, end: int) -> bool:
        """Whether one of the spans contains the whole range."""
        index = bisect_right(self._starts, start) - 1
        return index >= 0 and end <= self._ends[index]

    def overlap(self, start: int, end: int) -> bool:
        index = bisect_right(self._ends, start)
        return index < len(self._starts) and self._starts[index] < end

    def are_split_at(self, position: int) -> bool:
        return self.contain(position - 1, position + 1)
