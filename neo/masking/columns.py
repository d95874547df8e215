"""The cells of CSV, named by the first line."""

import re
from collections.abc import Iterator

from neo.masking.forms import judge_together
from neo.masking.hit import Hit
from neo.masking.names import Names

_DELIMITERS = (b",", b";", b"\t")


def column_hits(text: bytes, names: Names, *, strict: bool) -> list[Hit]:
    first_line = text[: text.find(b"\n") % (len(text) + 1)]
    delimiter = max(_DELIMITERS, key=first_line.count)
    titles = [text[start:end] for _, start, end in _cells(first_line, 0, delimiter)]
    reasons = judge_together(titles, names, strict=strict)
    if not any(reasons):
        return []
    if strict:  # The first line may be data as well, and a row may have more cells than it.
        [surplus] = judge_together([b""], names, strict=True)
        start = 0
    else:
        surplus, start = None, len(first_line) + 1
    return [
        Hit(first, last, reason, text[first:last].replace(b'""', b'"'))
        for column, first, last in _cells(text, start, delimiter)
        if (reason := reasons[column] if column < len(reasons) else surplus)
    ]


def _cells(text: bytes, start: int, delimiter: bytes) -> Iterator[tuple[int, int, int]]:
    """The column, start and end of each."""
    cell = re.compile(rb' *+(?:"((?:[^"]++|"")*+)"?[^%b\n]*+|([^%b\r\n]*+)\r*+)(%b)?\n?' % ((delimiter,) * 3))
    column = 0
    for found in cell.finditer(text, start):
        yield column, *found.span(1 if found[1] is not None else 2)
        column = column + 1 if found[3] and not found[0].endswith(b"\n") else 0
