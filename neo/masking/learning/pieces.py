"""Splits a page into pieces, and reads each piece once, because the pages of a site share most of theirs.

A piece is the text from one `<` to the next: mostly a tag and the text after it. No candidate holds a `<`.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection
from functools import cached_property
from itertools import accumulate, compress, count, repeat
from operator import add, attrgetter, is_, itemgetter

import msgspec

from neo.masking.budget import MAX_STEPS, MaskingBudget, spend
from neo.masking.learning.shapes import KINDS, Candidates, Form, Found
from neo.masking.syntax import markup
from neo.rules.mask import Shape

_MIN_PIECES_OF_A_PAGE = 20
_MAX_CACHED_BYTES = 1_000_000
_BYTES_OF_AN_ENTRY = 100


class Tag(msgspec.Struct, gc=False):
    name: bytes
    written: bytes
    is_closing: bool
    is_opening: bool

    @classmethod
    def of(cls, found: re.Match[bytes]) -> "Tag":
        return cls(found["name"].lower(), found[0], bool(found["closing"]), markup.is_opening(found))


class _Piece(msgspec.Struct, gc=False):
    tag: Tag | None
    candidates: list[Found] | None = None


class _PieceCache:
    """When it is full, it starts again. Threads may share it."""

    def __init__(self) -> None:
        self._pieces: dict[bytes, _Piece] = {}
        self._bytes = 0

    def read(self, texts: list[bytes]) -> list[_Piece]:
        cached = self._pieces
        pieces = list(map(cached.get, texts))
        if missing := list(compress(count(), map(is_, pieces, repeat(None)))):
            unseen = list({texts[index] for index in missing})
            cached.update(zip(unseen, _read_pieces(unseen), strict=True))
            for index in missing:
                pieces[index] = cached[texts[index]]
            self._bytes += sum(map(len, unseen)) + _BYTES_OF_AN_ENTRY * len(unseen)
            if self._bytes > _MAX_CACHED_BYTES:
                self._pieces, self._bytes = {}, 0
        return pieces  # type: ignore[return-value]


_CACHE = _PieceCache()


class Pieces:
    """It reads the text only when it is asked. A huge text, or one with few tags, is searched whole."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self._tag_count = text.count(b"<")
        is_page = self._tag_count >= _MIN_PIECES_OF_A_PAGE and len(text) <= _MAX_CACHED_BYTES
        self._whole = None if is_page else Candidates(text)

    def candidates(self, shapes: Collection[Shape], is_wanted: Callable[[Form], object] = bool) -> list[Found]:
        groups = [(0, self._whole.of(shapes))] if self._whole else self._candidates_by_piece
        spend(sum(map(len, map(itemgetter(1), groups))) // 2)
        return [
            (offset + start, offset + end, form)
            for offset, in_piece in groups
            for start, end, form in in_piece
            if form.shape in shapes and is_wanted(form)
        ]

    def tags(self) -> list[Tag | None]:
        """Return the tag that begins each piece. It is None where there is none, or it goes on in the next piece."""
        return [None, *map(attrgetter("tag"), self._pieces[1:])]

    @cached_property
    def starts(self) -> list[int]:
        """Where each piece begins: at its `<`, or for the first at -1."""
        return _starts_of(self._texts)

    @cached_property
    def _texts(self) -> list[bytes]:
        spend(2 * self._tag_count + len(self.text) // 16)
        return self.text.split(b"<")

    @cached_property
    def _pieces(self) -> list[_Piece]:
        return _CACHE.read(self._texts)

    @cached_property
    def _candidates_by_piece(self) -> list[tuple[int, list[Found]]]:
        by_piece = list(map(attrgetter("candidates"), self._pieces))
        return list(zip(compress(self.starts, by_piece), filter(None, by_piece), strict=True))


def _read_pieces(texts: list[bytes]) -> list[_Piece]:
    """Search them all in one pass."""
    joined, starts = b"<".join(texts), _starts_of(texts)
    by_piece: dict[int, list[Found]] = {}
    with MaskingBudget(2 * MAX_STEPS):  # What a page spends must not depend on what the cache holds.
        for start, end, form in Candidates(joined).of(KINDS):
            index = bisect_right(starts, start) - 1
            by_piece.setdefault(index, []).append((start - starts[index], end - starts[index], form))
    return list(map(_Piece, map(_leading_tag, texts), map(by_piece.get, count())))


def _leading_tag(text: bytes) -> Tag | None:
    found = markup.TAG.match(b"<" + text)
    return Tag.of(found) if found and found.end() > found.end("attributes") else None


def _starts_of(texts: list[bytes]) -> list[int]:
    return list(map(add, accumulate(map(len, texts[:-1]), initial=-1), count()))
