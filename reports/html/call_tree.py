"""Trims one side's tree of downstream calls to a size that fits on a page."""

from typing import NamedTuple

from neo.delta import Call

_MAX_CALLS = 40


class CallNode(NamedTuple):
    call: Call
    children: list["CallNode"]
    omitted: int
    """The number of this call's direct children that are not shown."""


def trim_call_tree(calls: list[Call]) -> tuple[list[CallNode], int]:
    """Return the top-level nodes to show, and how many are omitted. Calls that differ are omitted last."""
    remaining = _MAX_CALLS

    def trim(siblings: list[Call]) -> tuple[list[CallNode], int]:
        nonlocal remaining
        differing_first = sorted(range(len(siblings)), key=lambda index: not siblings[index].differs)
        kept = sorted(differing_first[: (remaining + 1) // 2])  # The other half is left for their children.
        remaining -= len(kept)
        return [CallNode(siblings[index], *trim(siblings[index].calls)) for index in kept], len(siblings) - len(kept)

    return trim(calls)
