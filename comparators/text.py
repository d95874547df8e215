"""Compares text line by line: bodies that have no other comparator, and the scripts and styles in a page."""

import re
from functools import partial

from msgspec.structs import replace

from neo.comparators.core.alignment import ALWAYS, MatchRules, align
from neo.comparators.core.collector import DifferenceCollector, TextPair
from neo.comparators.core.named_place import NamedPlace, place_at
from neo.comparators.core.truncate import truncate, truncate_near_change
from neo.place import Step

BODY = place_at(Step("body"))
JAVASCRIPT = "text/javascript"

_WORD = re.compile(r"\w+")
_LINE_MATCH_RULES = MatchRules[str](lambda line: set(_WORD.findall(line[:1000])), lambda _, __: ALWAYS)
_CONTEXT_LINES = 3
_MAX_LINES = 200_000


def compare_text(base: str, new: str, collector: DifferenceCollector, media_type: str = "") -> None:
    base_lines, new_lines = (text.replace("\r\n", "\n").split("\n", _MAX_LINES) for text in (base, new))
    if base_lines != new_lines:
        open_or_compare_lines(base_lines, new_lines, replace(BODY, media_type=media_type), collector)
    elif base != new:
        endings = (f"{text.count(chr(13) + chr(10))} lines end in CRLF" for text in (base, new))
        base_ending, new_ending = endings
        collector.changed(place_at(Step("line_endings")), base_ending, new_ending, lambda: (base_ending, new_ending))


def open_or_compare_lines(base: list[str], new: list[str], place: NamedPlace, collector: DifferenceCollector) -> None:
    """Compare the lines together if they hold one nested format. Otherwise each line may still hold its own."""
    if len(base) > 1 or len(new) > 1:
        one, other = "\n".join(base), "\n".join(new)
        excerpts = partial(truncate_near_change, one, other, 800)
        if one == other or collector.open_nested(TextPair(one, other, place, excerpts)):
            return
    compare_lines(base, new, place, collector)


def compare_lines(base: list[str], new: list[str], place: NamedPlace, collector: DifferenceCollector) -> None:
    """Report added, removed and moved lines as `changed`, so that one edit of the text is one finding."""
    alignment = align(base, new, base, new, _LINE_MATCH_RULES)

    def at_line(line: int) -> NamedPlace:
        return replace(place, exact_steps=(*place.exact_steps, Step("line", str(line + 1))))

    def excerpts(i: int, j: int) -> tuple[str, str]:
        pair = truncate_near_change(base[i] if i < len(base) else "", new[j] if j < len(new) else "", 800)
        return _excerpt(base, i, pair[0]), _excerpt(new, j, pair[1])

    for i, j in alignment.pairs:
        collector.changed(at_line(i), base[i], new[j], partial(excerpts, i, j))
    if alignment.removed or alignment.added or alignment.moved:
        removed = sorted(alignment.removed + [i for i, _ in alignment.moved])
        added = sorted(alignment.added + [j for _, j in alignment.moved])
        i, j = (removed or added)[0], (added or removed)[0]
        values = "\n".join(base[i] for i in removed), "\n".join(new[j] for j in added)
        collector.add("changed", at_line(i), *values, ("string", "string"), partial(excerpts, i, j))


def _excerpt(lines: list[str], at: int, line: str) -> str:
    before = [truncate(line, 200) for line in lines[max(0, at - _CONTEXT_LINES) : at]]
    after = [truncate(line, 200) for line in lines[at + 1 : at + 1 + _CONTEXT_LINES]]
    return "\n".join([*before, line, *after])
