"""Splits the change of a text into pieces, so that each can be judged by itself.

The texts are aligned by their words and signs. All words with a digit count as one word there, so that a changed number
is always a piece of its own. No cut falls inside a word, because the words that one side masked are hidden whole.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from neo.comparators.core.alignment import differing_ranges
from neo.comparators.noise.timestamps import TIMESTAMP
from neo.difference import Piece

_ATOM = re.compile(
    rf"(?=\d)(?:{TIMESTAMP}|\d{{1,4}}/\d\d?/\d{{1,4}})(?!\w)"
    r"|(?<![\w+/])[A-Za-z\d+/]{16,}={1,2}(?!\w)|(?<![\w-])[\w-]{16,}"  # Base64, and other long ids.
    r"|(?:(?<!\w)-(?=\d))?\w+(?:-\w+|(?<=\d)[.,]\d\w*)*|\S"
)
_DIGIT = re.compile(r"\d")
_RANDOM_LETTERS = re.compile(r"(?=.{16})(?=.*[a-z]).*[A-Z]{2}")
_NEGATIVE = re.compile(r"-[\d.,]+")
_NUMBER = "0"
_MAX_ALIGNED_ATOMS = 2_000
_MIN_SHARE_KEPT = 0.5
_MAX_NEIGHBOUR_ATOMS = 6
_MAX_NEIGHBOUR_CHARS = 40


class _Kept(NamedTuple):
    """A word or sign that both texts have. If it has a digit, its text may differ."""

    base: re.Match[str]
    new: re.Match[str]
    position: int
    """Its position among the words and signs of N's text."""


def split_into_pieces(base: str, new: str) -> Iterator[Piece]:
    """Yield the pieces in the order of the text. A text that was mostly rewritten is one piece."""
    atoms = list(_ATOM.finditer(base))
    base_at = new_at = next_position = 0
    for atom in (*_kept_atoms(atoms, list(_ATOM.finditer(new))), None):
        one = base[base_at : atom.base.start() if atom else None]
        other = new[new_at : atom.new.start() if atom else None]
        if one != other:
            if one.strip() != other.strip():
                one, other = one.strip(), other.strip()
            before, after = _neighbours(atoms, next_position, atom.position if atom else len(atoms))
            yield Piece(base=one, new=other, before=before, after=after, start=base.index(one, base_at))
        if atom is None:
            return
        if atom.base[0] != atom.new[0]:
            before, after = _neighbours(atoms, atom.position, atom.position + 1)
            yield Piece(
                base=atom.base[0], new=atom.new[0], before=before, after=after, start=atom.base.start(), shaped=True
            )
        base_at, new_at, next_position = atom.base.end(), atom.new.end(), atom.position + 1


def _kept_atoms(left: list[re.Match[str]], right: list[re.Match[str]]) -> list[_Kept]:
    base_keys, new_keys = ([_key(atom[0]) for atom in atoms] for atoms in (left, right))
    one, other = differing_ranges(base_keys, new_keys)
    pairs = [(at, at) for at in range(one.start)]
    if one and other and max(len(one), len(other)) <= _MAX_ALIGNED_ATOMS:
        matcher = SequenceMatcher(None, base_keys[one.start : one.stop], new_keys[other.start : other.stop])
        for i, j, size in matcher.get_matching_blocks():
            pairs += zip(one[i : i + size], other[j : j + size], strict=True)
    pairs += zip(range(one.stop, len(left)), range(other.stop, len(right)), strict=True)
    if len(pairs) < _MIN_SHARE_KEPT * min(len(left), len(right)):
        return []
    return [_Kept(left[i], right[j], i) for i, j in pairs]


def _key(atom: str) -> str:
    if not (_DIGIT.search(atom) or _RANDOM_LETTERS.match(atom)):
        return atom
    return f"-{_NUMBER}" if _NEGATIVE.fullmatch(atom) else _NUMBER


def _neighbours(atoms: list[re.Match[str]], start: int, stop: int) -> tuple[str, str]:
    """Return what stands before `start` and from `stop` on in N's text, as far as the nearest word.

    The other text plays no part, so that a piece has the same neighbours against N+1 and against the control.
    """
    before = after = ""
    for atom in reversed(atoms[max(0, start - _MAX_NEIGHBOUR_ATOMS) : start]):
        before = _as_neighbour(atom) + " " * _is_space(atom, atom.end()) + before
        if _is_word(atom):
            break
    for atom in atoms[stop : stop + _MAX_NEIGHBOUR_ATOMS]:
        after += " " * _is_space(atom, atom.start() - 1) + _as_neighbour(atom)
        if _is_word(atom):
            break
    return before, after


def _as_neighbour(atom: re.Match[str]) -> str:
    key = _key(atom[0])
    return "#" if key.endswith(_NUMBER) or len(key) > _MAX_NEIGHBOUR_CHARS else key


def _is_word(atom: re.Match[str]) -> bool:
    return _key(atom[0])[0].isalpha()


def _is_space(atom: re.Match[str], at: int) -> bool:
    return at >= 0 and atom.string[at : at + 1].isspace()
