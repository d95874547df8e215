"""Cuts out the text around a few spans, so that a search need not read the whole text again."""

import re
from bisect import bisect_right
from collections.abc import Iterable

from neo.masking.hit import SEPARATOR, Span, Spans

_MARGIN_BYTES = 120
_LONGEST_WORD_BYTES = 80
_REST_OF_WORD = re.compile(rb"[\w\x80-\xbf]{0,%d}[\x80-\xbf]{0,3}" % _LONGEST_WORD_BYTES)


class Windows:
    def __init__(self, text: bytes, spans: Iterable[Span]) -> None:
        """The spans are in order. No window begins or ends within a character or a token."""
        pieces: list[bytes] = []
        moved: list[Span] = []
        self._starts, self._shifts = [0], [0]
        length = copied = 0
        for start, end in spans:
            first = _word_end(text, start - _MARGIN_BYTES - _LONGEST_WORD_BYTES // 2)
            if first > copied:
                pieces.append(SEPARATOR * bool(length))
                length, copied = length + bool(length), first
                self._starts.append(length)
                self._shifts.append(first - length)
            moved.append((length + start - copied, length + end - copied))
            last = max(_word_end(text, end + _MARGIN_BYTES), copied)
            pieces.append(text[copied:last])
            length, copied = length + last - copied, last
        self.text = b"".join(pieces)
        self.spans = Spans(moved)
        """The given spans, at their positions in this text."""

    def to_text(self, start: int, end: int) -> Span:
        """Return where a span within one window is in the whole text."""
        shift = self._shifts[bisect_right(self._starts, start) - 1]
        return start + shift, end + shift


def _word_end(text: bytes, position: int) -> int:
    found = _REST_OF_WORD.match(text, position) if position > 0 else None
    return found.end() if found else 0
