"""Summarizes a finding's first example in a few words, which are shown next to the finding's sentence."""

from typing import NamedTuple
from urllib.parse import unquote

from neo.delta import Finding
from neo.difference import CALL_COMPARATORS
from neo.http.urls import split_url
from neo.mask_token import TOKEN
from neo.reports.causes import Issue
from neo.reports.side_by_side import Line, Span, excerpt, first_difference, mark_words, value_texts
from neo.text.formatting import count, milliseconds, shorten
from neo.text.printable import name_invisible

_MAX_CHARS = 90


class ExampleSummary(NamedTuple):
    """An example as both values, or as one value with a prefix such as `was` or `such as`."""

    base: str = ""
    new: str = ""
    prefix: str = ""

    def marked(self) -> tuple[Line, Line]:
        """Return both values with the changed words marked.

        Nothing is marked if most of the text changed, or if a value is truncated and the cut could look like a change.
        """
        lines = mark_words(self.base, self.new)
        unchanged_chars = sum(len(span.text) for span in lines[0] if not span.marked)
        if 2 * unchanged_chars < len(self.base) or self.base.endswith("…") or self.new.endswith("…"):
            return [Span(self.base)], [Span(self.new)]
        return lines

    def __str__(self) -> str:
        return f"{self.prefix} {self.base or self.new}" if self.prefix else f"{self.base} -> {self.new}"


def summarize_issue(issue: Issue) -> ExampleSummary | None:
    """A finding that stands in two causes may have examples of the other one, so it offers an edit instead."""
    whole = [finding for finding in issue.findings if finding.fingerprint not in issue.cause.edits]
    if issue.cause.is_cosmetic:
        return None
    if whole:
        return summarize_example(whole[0])
    texts = issue.cause.edits[issue.findings[0].fingerprint]
    return ExampleSummary(shorten(texts[0], _MAX_CHARS), prefix="such as") if texts else None


def summarize_example(finding: Finding) -> ExampleSummary | None:
    """Return None if the example adds nothing to the finding's sentence."""
    if not finding.examples or finding.comparator in ("fault", *CALL_COMPARATORS):
        return None
    example = finding.examples[0]
    if finding.comparator == "status":
        target = split_url(example.request.url).target if example.request else ""
        adds_detail = target and not any(route.endswith(f" {target}") for route in finding.routes)
        return ExampleSummary(shorten(_compact(unquote(target)), _MAX_CHARS), prefix="such as") if adds_detail else None
    if isinstance(example.base, int | float) and isinstance(example.new, int | float):
        if finding.comparator == "latency":
            return ExampleSummary(milliseconds(example.base), milliseconds(example.new))
        if finding.comparator == "calls":
            return ExampleSummary(f"{example.base:,}", count(int(example.new), "call"))
    base, new = (_compact(text or "") for text in value_texts(finding, example))
    flags = [step.name for step in finding.place.steps[-1:] if step.kind in ("attribute", "cookie_attribute")]
    if base == new or base + new in flags:  # The value of a flag such as `secure` is its own name.
        return None
    if not (base and new):
        return ExampleSummary(
            excerpt(base, 0, _MAX_CHARS), excerpt(new, 0, _MAX_CHARS), prefix="was" if base else "now"
        )
    position = first_difference(base, new) if max(len(base), len(new)) > _MAX_CHARS // 2 else 0
    return ExampleSummary(excerpt(base, position, _MAX_CHARS // 2), excerpt(new, position, _MAX_CHARS // 2))


def _compact(text: str) -> str:
    """Put the text on one line, and shorten each mask token to its kind and last four digits."""
    text = name_invisible(text)
    line = " ".join(filter(None, map(str.strip, text.split("\n")))) if "\n" in text else text
    return TOKEN.sub(lambda token: f"{{{token['kind']} {token[0][-4:]}}}", line)
