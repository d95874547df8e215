"""Prints the differences between two files on the terminal."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from rich.console import Console
from rich.text import Text

from neo.difference import Difference
from neo.diffing.files import Change, FileDiff
from neo.text.formatting import count, inflect
from neo.text.printable import printable

_WORD_OR_SYMBOL = re.compile(r"\w+|\W")
_CONTEXT_LINES = 2
_MAX_HIGHLIGHTED_CHARS = 1000


def print_diff(diff: FileDiff) -> None:
    console = Console(highlight=False, soft_wrap=True)
    for change in diff.issues:
        console.print(_heading(change))
        for line in _diff_lines(*change.context):
            console.print(line)
        console.print()
    noise = [change for change in diff.changes if change.first.noise]
    for change in noise:
        console.print(Text(printable(f"noise: {change.first.path} ({change.first.noise})"), "dim"))
    for blind_spot in diff.comparison.blind_spots:
        console.print(Text(f"note: {blind_spot.cause}", "yellow"))
    if diff.comparison.uncompared:
        console.print(Text(f"Not compared: {diff.comparison.uncompared}.", "bold yellow"))
    elif diff.issues:
        console.print(Text(f"{count(len(diff.issues), 'difference')}.", "bold red"))
    else:
        console.print(Text("No differences other than noise." if noise else "No differences.", "bold green"))


def _heading(change: Change) -> Text:
    first = change.first
    heading = Text.assemble((printable(first.path), "bold"), " ", _describe_kind(first))
    if change.times > 1:
        heading.append(f", {change.times} {inflect(change.times, 'time')}")
    if first.location:
        heading.append(f"  ({'first ' * (change.times > 1)}at {printable(first.location)})", "dim")
    return heading


def _describe_kind(difference: Difference) -> str:
    if difference.base_type != difference.new_type and difference.kind in ("changed", "type_changed"):
        return printable(f"changed from {difference.base_type} to {difference.new_type}")
    return printable(difference.kind)


def _diff_lines(base: str, new: str) -> Iterator[Text]:
    old_lines, new_lines = ([printable(line.expandtabs()) for line in text.split("\n") if text] for text in (base, new))
    for hunk in SequenceMatcher(None, old_lines, new_lines, autojunk=False).get_grouped_opcodes(_CONTEXT_LINES):
        for operation, i, i_end, j, j_end in hunk:
            if operation == "equal":
                yield from (Text(f"    {line}", "dim") for line in old_lines[i:i_end])
                continue
            removed = [Text(line, "red") for line in old_lines[i:i_end]]
            added = [Text(line, "green") for line in new_lines[j:j_end]]
            if len(removed) == len(added):
                for one, other in zip(removed, added, strict=True):
                    _highlight_words(one, other)
            yield from (Text.assemble(("  - ", "red"), line) for line in removed)
            yield from (Text.assemble(("  + ", "green"), line) for line in added)


def _highlight_words(one: Text, other: Text) -> None:
    if len(one) + len(other) > _MAX_HIGHLIGHTED_CHARS:
        return
    first, second = _WORD_OR_SYMBOL.findall(one.plain), _WORD_OR_SYMBOL.findall(other.plain)
    for operation, i, i_end, j, j_end in SequenceMatcher(None, first, second, autojunk=False).get_opcodes():
        if operation != "equal":
            one.stylize("reverse", len("".join(first[:i])), len("".join(first[:i_end])))
            other.stylize("reverse", len("".join(second[:j])), len("".join(second[:j_end])))
