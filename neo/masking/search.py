"""RE2 over bytes: one linear pass in C finds the few places that Python then looks at."""

from collections.abc import Iterator

import re2

from neo.masking.hit import Span


class Search:
    """The pattern must not match empty text, and should have no groups: they slow RE2 down many times."""

    def __init__(self, pattern: bytes) -> None:
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.never_capture = True
        options.log_errors = False
        options.max_mem = 64 << 20
        self._compiled = re2.compile(pattern, options)

    def first(self, text: bytes, start: int) -> Span | None:
        found = self._compiled.search(text, start)
        return found.span() if found else None

    def spans(self, text: bytes) -> Iterator[Span]:
        for found in self._compiled.finditer(text):
            yield found.span()
