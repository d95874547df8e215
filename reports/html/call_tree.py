"""One side's calls, cut to a size that a page can hold."""

from typing import NamedTuple

from neo.delta import Call

_MOST_CALLS = 40


class Branch(NamedTuple):
    call: Call
    branches: list["Branch"]
    left_out: int
    """Calls directly below this one that are not shown."""


def call_tree(calls: list[Call]) -> tuple[list[Branch], int]:
    """The branches, and how many more there are. Calls that differ are the last to be left out."""
    room = _MOST_CALLS

    def grow(siblings: list[Call]) -> tuple[list[Branch], int]:
        nonlocal room
        kept = sorted(sorted(range(len(siblings)), key=lambda at: not siblings[at].differs)[: (room + 1) // 2])
        room -= len(kept)
        return [Branch(siblings[at], *grow(siblings[at].calls)) for at in kept], len(siblings) - len(kept)

    return grow(calls)
