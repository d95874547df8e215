"""Finds where two texts differ. It is quick, and need not find the smallest changes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

WORD_BYTES = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_+/-"

_MAX_WORD_BYTES = 256
_WORD = re.compile(b"[%b]{0,%d}" % (WORD_BYTES, _MAX_WORD_BYTES))
_ANCHOR_BYTES = 16
_ANCHOR_DISTANCES = (0, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024, 2048)
_MAX_INSERTED_BYTES = 4096


class Change(NamedTuple):
    """The old text from `start` to `end` became the new text from `new_start` to `new_end`. Words are whole."""

    start: int
    end: int
    new_start: int
    new_end: int


def changes_between(old: bytes, new: bytes) -> Iterator[Change]:
    settled = shift = 0
    while (position := _first_difference(old, new, settled, shift)) < len(old) or position + shift < len(new):
        before = old[max(position - _MAX_WORD_BYTES, settled) : position]
        start = position - len(before) + len(before.rstrip(WORD_BYTES))
        end, new_end = _one_word(old, new, start, shift) or _until_equal_again(old, new, position, shift)
        yield Change(start, end, start + shift, new_end)
        settled, shift = end, new_end - end


def word_end(text: bytes, start: int) -> int:
    found = _WORD.match(text, start)
    return found.end() if found else start


def _first_difference(old: bytes, new: bytes, position: int, shift: int) -> int:
    """Return the first position of `old` from which the texts differ, or where one of them ends."""
    end = min(len(old), len(new) - shift)
    for step in (4096, 512, 64, 8, 1):
        while position + step <= end and new.startswith(old[position : position + step], position + shift):
            position += step
    return position


def _one_word(old: bytes, new: bytes, start: int, shift: int) -> tuple[int, int] | None:
    """Return the ends of the two words at `start`, if they differ and the same byte follows both."""
    end, new_end = word_end(old, start), word_end(new, start + shift)
    word, other = old[start:end], new[start + shift : new_end]
    return (
        (end, new_end)
        if word and other and word != other and old[end : end + 1] == new[new_end : new_end + 1]
        else None
    )


def _until_equal_again(old: bytes, new: bytes, position: int, shift: int) -> tuple[int, int]:
    """Return the nearest ends after which a few bytes are the same. Failing that, the change takes the rest."""
    new_position = position + shift
    end, new_end = len(old), len(new)
    for distance in _ANCHOR_DISTANCES:
        anchor = old[position + distance : position + distance + _ANCHOR_BYTES]
        nearest = end - position + new_end - new_position
        if distance >= nearest or len(anchor) < _ANCHOR_BYTES:
            break
        limit = new_position + min(nearest - distance, _MAX_INSERTED_BYTES) + _ANCHOR_BYTES - 1
        if (found := new.find(anchor, new_position, limit)) >= 0:
            end, new_end = position + distance, found
    for _ in range(_MAX_INSERTED_BYTES):
        if end == position or new_end == new_position or old[end - 1] != new[new_end - 1]:
            break
        end, new_end = end - 1, new_end - 1
    rest = min(word_end(old, end) - end, word_end(new, new_end) - new_end)
    rest *= old[end : end + rest] == new[new_end : new_end + rest]
    return end + rest, new_end + rest
