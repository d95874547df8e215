"""Remembers the names, addresses and phone numbers that the rules have recognised. They stay in memory."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from neo.masking.learning.shapes import Candidates, Form
from neo.masking.names.matching import is_label
from neo.rules.mask import Shape

MAX_VALUES = 100_000
_MAX_VALUES_OF_A_RECORD = 2000
_MAX_VALUE_BYTES = 300
_LOGIN = re.compile(rb"[\w.-]+")
_NOT_IN_A_SLUG = re.compile(r"[^\w-]")
_PLACEHOLDERS = frozenset({"undefined", "unknown", "anonymous", "default", "system", "deleted", "administrator"})
_NAME_SHAPES: tuple[Shape, ...] = ("name", "one-word name")
_SHAPES_OF_KIND: dict[str, tuple[Shape, ...]] = {
    "name": ("name", "one-word name", "name without capitals"),
    "user": ("name",),
    "address": ("address",),
    "phone": ("phone",),
}

Match = Literal["whole", "word"]
"""How much of a candidate is known. One word is weak evidence, because many names are also ordinary words."""


class KnownValues:
    """When it is full, it forgets the half that was recognised longest ago. It holds hashes, not the values."""

    def __init__(self, max_values: int = MAX_VALUES) -> None:
        self._half = max_values // 2
        self._recent: set[int] = set()
        self._all: set[int] = set()
        self.shapes: set[Shape] = set()
        """The shapes that are worth searching for."""
        self.additions = 0

    def add(self, recognised: Iterable[tuple[bytes, str]]) -> None:
        """Remember the values of one record. Each comes with its kind, in the order of the text."""
        previous = None
        for value, kind in list(dict.fromkeys(recognised))[:_MAX_VALUES_OF_A_RECORD]:
            forms = _forms_of(value, kind) if len(value) <= _MAX_VALUE_BYTES else []
            for form in forms:
                self._add_form(form)
            if kind in ("user", "name") and _LOGIN.fullmatch(value):
                self._remember([("login", value.lower().decode())])
            if kind == "name":
                # A first name and a last name stand in neighbouring fields, and pages show them together.
                word = forms[0].words[0] if forms and forms[0].shape == "one-word name" else None
                if previous and word:
                    self._add_form(Form("name", (previous, word)))
                previous = word

    def match(self, form: Form) -> Match | None:
        words = form.words
        if form.is_slug:
            return "whole" if self._has_whole_name(words) else None
        if form.shape in _NAME_SHAPES:
            if self._all.isdisjoint(map(hash, words)):
                return None
            is_whole = sum(map(self.has_word, words)) > 1 and self._has_whole_name(words)
            return "whole" if is_whole else "word"
        if form.shape == "address":  # A town may follow the street, or other words may go before it.
            ends = [part for size in range(2, len(words) + 1) for part in (words[:size], words[-size:])]
            return "whole" if any(map(self._has, ends)) else None
        return "whole" if self._has(words) else None

    def has_word(self, word: str) -> bool:
        """Whether this is a part of a name."""
        return self._has(word)

    def has_login(self, word: str) -> bool:
        """Logins are parts of routes and links, so they are not searched for. They are only kept out of places."""
        return self._has(("login", word))

    def _has_whole_name(self, words: tuple[str, ...]) -> bool:
        return any(map(self._has, map(frozenset, pairwise(words))))

    def _has(self, key: object) -> bool:
        return hash(key) in self._all

    def _add_form(self, form: Form) -> None:
        words = form.words
        keys: list[object] = [words]
        if form.shape in _NAME_SHAPES:
            pairs = [*pairwise(words), (words[0], words[-1])] if len(words) > 1 else []
            keys = [*words, *map(frozenset, {*pairs, *pairwise(_as_in_a_slug(words))})]
        self.shapes.update(_NAME_SHAPES if form.shape in _NAME_SHAPES else [form.shape])
        self.additions += not all(map(self._has, keys))
        self._remember(keys)

    def _remember(self, keys: Sequence[object]) -> None:
        if len(self._recent) + len(keys) > self._half:
            self._all, self._recent = self._recent, set()
        hashes = list(map(hash, keys))
        self._recent.update(hashes)
        self._all.update(hashes)


class Matches(dict[Form, Match | None]):
    """Looks up the candidates of one record, each once, and remembers the answers."""

    def __init__(self, values: KnownValues) -> None:
        self._values = values
        self._shapes = len(values.shapes)
        self._additions = values.additions

    def __missing__(self, form: Form) -> Match | None:
        match = self[form] = self._values.match(form)
        if match == "word":  # It also matters which of the words are known.
            words = [Form("one-word name", (word,)) for word in form.words]
            self.update(zip(words, map(self._values.match, words), strict=True))
        return match

    def still_hold(self) -> bool:
        values = self._values
        if self._additions != values.additions and list(map(values.match, self)) == list(self.values()):
            self._additions = values.additions
        return self._additions == values.additions and self._shapes == len(values.shapes)


def _as_in_a_slug(words: tuple[str, ...]) -> list[str]:
    """A slug drops accents and apostrophes, and splits a double name."""
    return _NOT_IN_A_SLUG.sub("", unicodedata.normalize("NFKD", "-".join(words))).split("-")


@lru_cache(maxsize=1024)
def _forms_of(value: bytes, kind: str) -> list[Form]:
    if is_label(value):
        return []

    def is_plausible(form: Form) -> bool:
        return form.shape in _SHAPES_OF_KIND[kind] and not form.is_slug and _PLACEHOLDERS.isdisjoint(form.words)

    return [form for _, _, form in Candidates(b'"%b"' % value).of(_SHAPES_OF_KIND[kind]) if is_plausible(form)]
