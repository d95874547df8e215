"""Searches bytes with RE2. One linear pass in C finds the few places that Python then examines."""

from collections.abc import Iterator

import re2

from neo.masking.budget import spend
from neo.masking.hit import Span

_ANYWHERE = re2._Anchor.UNANCHORED


class Re2Search:
    """The pattern must not match empty text. Groups are not captured, because they make RE2 many times slower."""

    def __init__(self, pattern: bytes) -> None:
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.never_capture = True
        options.log_errors = False
        options.max_mem = 64 << 20
        # This is RE2's private binding, so pyproject.toml bounds its version. The public wrapper costs more than a
        # search of a short text, and makes masking up to 10% slower.
        self._match = re2.compile(pattern, options)._regexp.Match

    def first(self, text: bytes, start: int = 0) -> Span | None:
        span: Span = self._match(_ANYWHERE, text, start, len(text))[0]
        return span if span[0] >= 0 else None

    def spans(self, text: bytes, start: int = 0) -> Iterator[Span]:
        start, end = self._match(_ANYWHERE, text, start, len(text))[0]
        while start >= 0:
            spend(8)
            yield start, end
            start, end = self._match(_ANYWHERE, text, end, len(text))[0]
