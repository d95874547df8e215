"""Text, line by line: for what has no other comparator, and for the scripts and styles in a page."""

import re
from functools import partial

from neo.comparators.core.alignment import ALWAYS, Traits, align
from neo.comparators.core.collector import Notes, Place
from neo.comparators.core.truncate import around_change, clipped

BODY = Place("body")

_WORD = re.compile(r"\w+")
_LINES = Traits[str](lambda line: set(_WORD.findall(line[:1000])), lambda _, __: ALWAYS)
_NEIGHBOURS = 3
_MAX_LINES = 200_000


def compare_text(base: str, new: str, notes: Notes) -> None:
    base_lines, new_lines = (text.replace("\r\n", "\n").split("\n", _MAX_LINES) for text in (base, new))
    if base_lines != new_lines:
        compare_lines(base_lines, new_lines, BODY, notes)
    elif base != new:
        endings = (f"{text.count(chr(13) + chr(10))} lines end in CRLF" for text in (base, new))
        base_ending, new_ending = endings
        notes.changed(Place("line endings"), base_ending, new_ending, lambda: (base_ending, new_ending))


def compare_lines(base: list[str], new: list[str], place: Place, notes: Notes) -> None:
    """Lines that came, went or moved are changes of the one text, so that one edit is one finding."""
    found = align(base, new, base, new, _LINES)

    def at_line(line: int) -> Place:
        return place._replace(location=f"{place.location} line {line + 1}".lstrip())

    def around(i: int, j: int) -> tuple[str, str]:
        pair = around_change(base[i] if i < len(base) else "", new[j] if j < len(new) else "", 800)
        return _excerpt(base, i, pair[0]), _excerpt(new, j, pair[1])

    for i, j in found.pairs:
        notes.changed(at_line(i), base[i], new[j], partial(around, i, j))
    if found.removed or found.added or found.moved:
        removed = sorted(found.removed + [i for i, _ in found.moved])
        added = sorted(found.added + [j for _, j in found.moved])
        i, j = (removed or added)[0], (added or removed)[0]
        values = "\n".join(base[i] for i in removed), "\n".join(new[j] for j in added)
        notes.add("changed", at_line(i), *values, ("string", "string"), partial(around, i, j))


def _excerpt(lines: list[str], at: int, line: str) -> str:
    before = [clipped(line, 200) for line in lines[max(0, at - _NEIGHBOURS) : at]]
    after = [clipped(line, 200) for line in lines[at + 1 : at + 1 + _NEIGHBOURS]]
    return "\n".join([*before, line, *after])
