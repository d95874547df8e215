"""Finds the places where an exchange repeats a value that was masked by name. The docs call these echoes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from neo.masking.budget import metered, spend
from neo.masking.by_name.graphql import ALIAS, aliased_reason, member_hits
from neo.masking.by_value.structure import Structure
from neo.masking.hit import Hit, Reason
from neo.masking.names.matching import is_label, is_person_id
from neo.masking.syntax.own_escapes import is_in_url

NamedValue = tuple[bytes, Reason]

BASIC_USER = Reason("user", "user of a basic credential", mask_repeats=True)

_MIN_NAME_LENGTH = 3
_MIN_VALUE_LENGTH = 8
_MAX_CACHED_LENGTH = 100

_COMMON_VALUES = frozenset(b"true false null none undefined unknown localhost 127.0.0.1".split())
_TOKEN = re.compile(rb"(?i)neo_\w+_[0-9a-f]{16}")
_NAME_PART = re.compile(r"[^\s,.()]{3,}")
_WORD = re.compile(rb"[A-Za-z0-9]+|[\xc2-\xf4][\x80-\xbf]*")
_ASCII_WORDS = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
_UNDERSCORE = ord("_")
_FIRST_UNSPACED_SCRIPT = "\u0e00"


class RepeatedValues:
    def __init__(
        self,
        needles: dict[bytes, tuple[Reason, bytes]],
        aliases: dict[bytes, Reason] | None = None,
        *,
        spares_structure: bool = False,
    ) -> None:
        """`needles` maps each spelling to search for to its reason, and to the value that its token is made from.

        `aliases` are keys that GraphQL made sensitive. With `spares_structure`, a plain word is left where it is that.
        """
        self._needles = needles
        self._spares_structure = spares_structure
        self._aliases = aliases

    @classmethod
    def of(cls, values: Iterable[NamedValue], min_lengths: Mapping[str, int] = {}) -> "RepeatedValues":
        """`min_lengths` lowers, for some kinds, the length from which a value is searched for."""
        needles: dict[bytes, tuple[Reason, bytes]] = {}
        aliases = {}
        for value, reason in dict(values).items():
            if reason.kind == ALIAS:
                aliases[value] = aliased_reason(reason)
                continue
            length = len(value if value.isascii() else value.decode(errors="replace"))
            if length >= min_lengths.get(reason.kind, _min_length(reason)):
                is_short = length <= _MAX_CACHED_LENGTH
                needles.update((_cached_needles if is_short else _needles)(value, reason))
        return cls(needles, aliases, spares_structure=True)

    def __bool__(self) -> bool:
        return bool(self._needles or self._aliases)

    def kind_of(self, spelling: bytes) -> str | None:
        needle = self._needles.get(spelling)
        return needle[0].kind if needle else None

    def find(self, text: bytes, known: list[Hit]) -> list[Hit]:
        """Find the repeats that are whole words. The `known` hits are masked already, and are not searched."""
        aliased = member_hits(text, self._aliases) if self._aliases else []
        return aliased + self._find_needles(text, known)

    def _find_needles(self, text: bytes, known: list[Hit]) -> list[Hit]:
        if known:
            rest = bytearray(text)
            for hit in known:
                rest[hit.start : hit.end] = bytes(hit.end - hit.start)
            text = bytes(rest)
        needles = list(self._needles)
        if not _are_few(needles, text):
            spend(len(text) // 24 + len(needles))
            words = set(text.translate(_ASCII_WORDS).split())
            needles = [needle for needle in needles if words.issuperset(needle.translate(_ASCII_WORDS).split())]
        search = _find_in_one_pass
        if _are_few(needles, text):
            spend(len(needles) * len(text) // 1000)
            if not (needles := [needle for needle in needles if text.find(needle) >= 0]):
                return []
            search = _find_each
        hits = []
        for start, needle in metered(search(text, needles), 8):
            if _is_whole_word(text, start, start + len(needle)):
                reason, value = self._needles[needle]
                if value != needle and not is_in_url(text, start):  # Only there is `+` a space.
                    value = needle
                hits.append(Hit(start, start + len(needle), Reason(reason.kind, f"echo of {reason.rule}"), value))
        return Structure(text).spare(hits) if self._spares_structure else hits


class NamedElsewhere(NamedTuple):
    """The values that an exchange names outside the body of its reply."""

    decoded: list[NamedValue]
    """These were encoded in the head, as the password of a basic credential is."""
    written: list[NamedValue]

    def all(self) -> list[NamedValue]:
        return self.decoded + self.written

    def repeats_with(self, in_reply: list[NamedValue]) -> RepeatedValues:
        """Where a value has several reasons, the last one gives its echoes their kind."""
        return RepeatedValues.of(self.decoded + in_reply + self.written)


def _needles(value: bytes, reason: Reason) -> dict[bytes, tuple[Reason, bytes]]:
    if is_label(value):  # A password of "password" must not mask the field's own name.
        return {}
    spellings = [value]
    if reason.kind == "name":
        spellings = [] if is_person_id(value, reason) else _name_spellings(value)
    needles = {}
    for spelling in spellings:
        if spelling.lower() not in _COMMON_VALUES and not (_UNDERSCORE in spelling and _TOKEN.fullmatch(spelling)):
            needles[spelling] = needles[spelling.replace(b" ", b"+")] = reason, spelling
    return needles


_cached_needles = lru_cache(maxsize=256)(_needles)


def _min_length(reason: Reason) -> int:
    return _MIN_NAME_LENGTH if reason is BASIC_USER or reason.kind == "name" else _MIN_VALUE_LENGTH


def _name_spellings(value: bytes) -> list[bytes]:
    name = value.decode(errors="replace")
    forms = {name, name.upper(), name.title(), name.replace(" ", "_")}
    for part in _NAME_PART.findall(name[:200]):
        if not part.islower():  # This skips "van" and "der".
            forms.update((part, part.upper(), part.title()))
    return [form.encode() for form in sorted(forms)]


def _are_few(needles: list[bytes], text: bytes) -> bool:
    """Whether a separate search for each needle is fast enough."""
    return len(needles) <= 48 or len(needles) * len(text) <= 250_000


def _find_each(text: bytes, needles: list[bytes]) -> Iterator[tuple[int, bytes]]:
    for needle in needles:
        start = text.find(needle)
        while start >= 0:
            yield start, needle
            start = text.find(needle, start + len(needle))


def _find_in_one_pass(text: bytes, needles: list[bytes]) -> Iterator[tuple[int, bytes]]:
    """Read the words once, and look each up among the needles that begin with it."""
    wanted = set(needles)
    by_first_word: dict[bytes, set[tuple[int, int]]] = {}
    for needle in needles:
        if first := _WORD.search(needle):
            by_first_word.setdefault(first[0], set()).add((first.start(), len(needle)))
    for word in metered(_WORD.finditer(text), 1):
        for offset, length in by_first_word.get(word[0], ()):
            start = word.start() - offset
            if (found := text[start : start + length]) in wanted:
                yield start, found
            spend(1 + length // 256)


def _is_whole_word(text: bytes, start: int, end: int) -> bool:
    before, after = text[max(start - 4, 0) : start], text[end : end + 4]
    is_tag = before.endswith((b"<", b"</")) and after[:1] in b"> /" and text[start:end].isalpha()
    if is_tag or after.startswith(b'="'):  # The name of an element or an attribute is never masked.
        return False
    joins_before = _is_letter(before.decode(errors="ignore")[-1:]) and _is_letter(_character_at(text, start))
    last = text[max(end - 4, start) : end].decode(errors="ignore")[-1:]
    return not joins_before and not (_is_letter(last) and _is_letter(_character_at(text, end)))


def _character_at(text: bytes, position: int) -> str:
    return text[position : position + 4].decode(errors="replace")[:1]


def _is_letter(character: str) -> bool:
    """Whether this is a letter or digit of a script that separates its words with spaces."""
    return character.isalnum() and (character < _FIRST_UNSPACED_SCRIPT or "\u1e00" <= character <= "\u1fff")
