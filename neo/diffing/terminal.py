"""The differences of two files, for a person."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from rich.console import Console
from rich.text import Text

from neo.comparators.core.limits import MAX_PER_PATH
from neo.difference import Difference
from neo.diffing.files import Change, FileDiff
from neo.text.printable import printable

_PIECE = re.compile(r"\w+|\W")
_LINES_AROUND = 2
_MAX_MARKED_CHARS = 1000


def print_diff(diff: FileDiff) -> None:
    console = Console(highlight=False, soft_wrap=True)
    for change in diff.issues:
        console.print(_heading(change))
        for line in _lines(*change.context):
            console.print(line)
        console.print()
    noise = [change for change in diff.changes if change.first.noise]
    for change in noise:
        console.print(Text(printable(f"noise: {change.first.path} ({change.first.noise})"), "dim"))
    for gap in diff.comparison.blind_spots:
        console.print(Text(f"note: {gap.cause}", "yellow"))
    if diff.comparison.uncompared:
        console.print(Text(f"Not compared: {diff.comparison.uncompared}.", "bold yellow"))
    elif count := len(diff.issues):
        console.print(Text(f"{count} difference{'s' * (count > 1)}.", "bold red"))
    else:
        console.print(Text("No differences but noise." if noise else "No differences.", "bold green"))


def _heading(change: Change) -> Text:
    first = change.first
    heading = Text.assemble((printable(first.path), "bold"), " ", _what_happened(first))
    if change.times > 1:
        heading.append(f", {change.times}{' or more' * (change.times >= MAX_PER_PATH)} times")
    if first.location:
        heading.append(f"  ({'first ' * (change.times > 1)}at {printable(first.location)})", "dim")
    return heading


def _what_happened(difference: Difference) -> str:
    if difference.base_type != difference.new_type and difference.kind in ("changed", "type_changed"):
        return printable(f"changed from {difference.base_type} to {difference.new_type}")
    return printable(difference.kind)


def _lines(base: str, new: str) -> Iterator[Text]:
    old_lines, new_lines = ([printable(line.expandtabs()) for line in text.split("\n") if text] for text in (base, new))
    for hunk in SequenceMatcher(None, old_lines, new_lines, autojunk=False).get_grouped_opcodes(_LINES_AROUND):
        for operation, i, i_end, j, j_end in hunk:
            if operation == "equal":
                yield from (Text(f"    {line}", "dim") for line in old_lines[i:i_end])
                continue
            removed = [Text(line, "red") for line in old_lines[i:i_end]]
            added = [Text(line, "green") for line in new_lines[j:j_end]]
            if len(removed) == len(added):
                for one, other in zip(removed, added, strict=True):
                    _mark_words(one, other)
            yield from (Text.assemble(("  - ", "red"), line) for line in removed)
            yield from (Text.assemble(("  + ", "green"), line) for line in added)


def _mark_words(one: Text, other: Text) -> None:
    if len(one) + len(other) > _MAX_MARKED_CHARS:
        return
    first, second = _PIECE.findall(one.plain), _PIECE.findall(other.plain)
    for operation, i, i_end, j, j_end in SequenceMatcher(None, first, second, autojunk=False).get_opcodes():
        if operation != "equal":
            one.stylize("reverse", len("".join(first[:i])), len("".join(first[:i_end])))
            other.stylize("reverse", len("".join(second[:j])), len("".join(second[:j_end])))
