"""A hit: one stretch of text to mask, or to spare.

All masking works on UTF-8 bytes and by position, so that what is not hit stays byte for byte.
"""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec

from neo.http.body_format import BodyFormat

# Never part of UTF-8. It parts the texts that are searched in one pass, and no hit reaches across it.
BREAK = b"\xff"

Syntax = BodyFormat | Literal["head"]
Span = tuple[int, int]


class Reason(NamedTuple):
    kind: str
    rule: str
    """In words, for the preview."""
    echoes: bool = False
    """Whether the value is also masked where the exchange repeats it."""
    whose: str = ""
    """The words that say whose contact detail or name it is, such as `author` in `author_email`."""


EXEMPT = Reason("", "exempt")


class Hit(msgspec.Struct, gc=False):
    start: int
    end: int
    reason: Reason
    value: bytes
    """Without its escapes, so that one value has one token however it is written."""
    type: bytes = b"string"
    quote: bytes = b""
    """Goes around the token where it replaces a bare number or boolean."""


def in_order(hits: list[Hit]) -> list[Hit]:
    """Sorted and without overlaps. Of two hits on one stretch, the earlier in the list names the kind."""
    hits.sort(key=lambda hit: (hit.start, -hit.end))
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


class Spans:
    """Sorted stretches that do not overlap."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._starts = [start for start, _ in spans]
        self._ends = [end for _, end in spans]

    def hold(self, start: int, end: int) -> bool:
        """Whether one of them holds all of this stretch."""
        index = bisect_right(self._starts, start) - 1
        return index >= 0 and end <= self._ends[index]

    def are_cut_at(self, position: int) -> bool:
        return self.hold(position - 1, position + 1)
