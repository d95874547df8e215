"""The cells of CSV, named by its header row."""

import re
from collections.abc import Iterator
from itertools import islice

from neo.masking.budget import metered
from neo.masking.by_name.forms import STRICT, judge_together
from neo.masking.hit import Hit, Span
from neo.masking.names.matching import Names

_DELIMITERS = (b",", b";", b"\t")
_LINE = re.compile(rb"[^\r\n]+")
_ROWS_SEARCHED_FOR_HEADER = 6


def column_hits(text: bytes, names: Names, *, strict: bool) -> list[Hit]:
    titles, delimiter, header_end = _header(text)
    reasons = judge_together(titles, names, strict=strict)
    if not strict and not any(reasons):
        return []
    # Strict mode takes no chance on the header being one, nor on a row with more cells than it.
    start, surplus = (0, STRICT) if strict else (header_end, None)
    return [
        Hit(first, last, reason, text[first:last].replace(b'""', b'"'))
        for column, (first, last) in _cells(text, start, delimiter)
        if (reason := reasons[column] if column < len(reasons) else surplus)
    ]


def _header(text: bytes) -> tuple[list[bytes], bytes, int]:
    """Its titles, its delimiter and its end. It is the first of the fullest rows, since a title may stand above it."""
    best: tuple[list[bytes], bytes, int] = ([], b",", 0)
    for line in islice(_LINE.finditer(text), _ROWS_SEARCHED_FOR_HEADER):
        delimiter = max(_DELIMITERS, key=line[0].count)
        titles = [line[0][start:end] for _, (start, end) in _cells(line[0], 0, delimiter)]
        is_fuller = sum(map(bool, titles)) > sum(map(bool, best[0]))
        if is_fuller and not any(title[:1].isdigit() for title in titles if best[0]):
            best = titles, delimiter, line.end()
    return best


def _cells(text: bytes, start: int, delimiter: bytes) -> Iterator[tuple[int, Span]]:
    """Each with its column."""
    cell = re.compile(rb' *+(?:"((?:[^"]++|"")*+)"?[^%b\r\n]*+|([^%b\r\n]*+))(?:(%b)|[\r\n]*+)' % ((delimiter,) * 3))
    column = 0
    for found in metered(cell.finditer(text, start), 2):
        yield column, found.span(1 if found[1] is not None else 2)
        column = column + 1 if found[3] else 0
