"""A finding's first example in a few words, to stand beside its sentence."""

from typing import NamedTuple
from urllib.parse import unquote

from neo.delta import Finding
from neo.http.urls import split_url
from neo.mask_token import TOKEN
from neo.reports.side_by_side import Line, Span, around, first_difference, mark_words, values_of
from neo.text.formatting import milliseconds, shorten

_LONGEST = 90


class Glance(NamedTuple):
    """Either both values, or one text with the word that introduces it."""

    base: str = ""
    new: str = ""
    lead: str = ""

    def marked(self) -> tuple[Line, Line]:
        """Marks help only where most of the text stayed, and where no cut can pass for a change."""
        lines = mark_words(self.base, self.new)
        kept = sum(len(span.text) for span in lines[0] if not span.marked)
        if 2 * kept < len(self.base) or self.base.endswith("…") or self.new.endswith("…"):
            return [Span(self.base)], [Span(self.new)]
        return lines

    def __str__(self) -> str:
        return f"{self.lead} {self.base or self.new}" if self.lead else f"{self.base} -> {self.new}"


def glance(finding: Finding) -> Glance | None:
    """None where the example adds nothing to the sentence."""
    if not finding.examples:
        return None
    example = finding.examples[0]
    if finding.comparator == "status":
        target = split_url(example.request.url).target if example.request else ""
        is_news = target and not any(route.endswith(f" {target}") for route in finding.routes)
        return Glance(shorten(_tidy(unquote(target)), _LONGEST), lead="such as") if is_news else None
    if isinstance(example.base, int | float) and isinstance(example.new, int | float):
        if finding.comparator == "latency":
            return Glance(milliseconds(example.base), milliseconds(example.new))
        if finding.comparator == "calls":
            return Glance(f"{example.base:,}", f"{example.new:,} {'call' if example.new == 1 else 'calls'}")
    base, new = (_tidy(text or "") for text in values_of(finding, example))
    if base == new or finding.path.endswith(f"@{base}{new}"):
        return None
    if not (base and new):
        return Glance(around(base, 0, _LONGEST), around(new, 0, _LONGEST), lead="was" if base else "now")
    place = first_difference(base, new) if max(len(base), len(new)) > _LONGEST // 2 else 0
    return Glance(around(base, place, _LONGEST // 2), around(new, place, _LONGEST // 2))


def _tidy(text: str) -> str:
    """On one line, with each token cut to its kind and enough digits to tell two apart."""
    line = " ".join(filter(None, map(str.strip, text.split("\n")))) if "\n" in text else text
    return TOKEN.sub(lambda token: f"{{{token['kind']} {token[0][-4:]}}}", line)
