"""Values that were masked by name, found again where the exchange repeats them."""

import re
from collections.abc import Iterable, Iterator

from neo.masking.budget import metered, spend
from neo.masking.hit import Hit, Reason
from neo.masking.names.matching import is_label, is_reference

_SHORTEST_NAME = 3
_SHORTEST_VALUE = 8

_SAYS_NOTHING = frozenset(b"true false null none undefined unknown localhost 127.0.0.1".split())
_TOKENS_ONLY = re.compile(rb"(?i)neo_\w+_[0-9a-f]{16}")
_NAME_PART = re.compile(r"[^\s,.()]{3,}")
_ANCHOR = re.compile(rb"[A-Za-z0-9]+|[\xc2-\xf4][\x80-\xbf]*")
_ASCII_WORDS = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
_FIRST_UNSPACED_SCRIPT = "\u0e00"


class Echoes:
    def __init__(self, needles: dict[bytes, tuple[Reason, bytes]]) -> None:
        """Each spelling to look for, with its reason and the value that its token is made from."""
        self._needles = needles

    @classmethod
    def of(cls, values: Iterable[tuple[bytes, Reason]]) -> "Echoes":
        needles: dict[bytes, tuple[Reason, bytes]] = {}
        for value, reason in dict(values).items():
            if reason.kind == "name":
                spellings = [] if is_reference(value, reason) else _name_spellings(value)
            elif len(value) >= _SHORTEST_VALUE and (value.isascii() or len(value.decode(errors="replace")) >= 8):
                spellings = [value]
            else:
                continue
            if is_label(value):  # Nor may a password of "password" mask the field's own name.
                continue
            for spelling in spellings:
                if spelling.lower() not in _SAYS_NOTHING and not (
                    ord("_") in spelling and _TOKENS_ONLY.fullmatch(spelling)
                ):
                    needles[spelling] = reason, spelling
                    if ord(" ") in spelling:
                        needles[spelling.replace(b" ", b"+")] = reason, spelling
        return cls(needles)

    def __bool__(self) -> bool:
        return bool(self._needles)

    def find(self, text: bytes, known: list[Hit]) -> list[Hit]:
        """Whole words only. What is `known` is masked already, and is not searched."""
        if known:
            rest = bytearray(text)
            for hit in known:
                rest[hit.start : hit.end] = bytes(hit.end - hit.start)
            text = bytes(rest)
        needles = list(self._needles)
        if not _is_cheap(needles, text):
            spend(len(text) // 24 + len(needles))
            words = set(text.translate(_ASCII_WORDS).split())
            needles = [needle for needle in needles if words.issuperset(needle.translate(_ASCII_WORDS).split())]
        if _is_cheap(needles, text):
            spend(len(needles) * len(text) // 1000)
            if not (needles := [needle for needle in needles if text.find(needle) >= 0]):
                return []
        hits = []
        for start, needle in metered((_one_by_one if _is_cheap(needles, text) else _all_at_once)(text, needles), 8):
            if _stands_alone(text, start, start + len(needle)):
                reason, value = self._needles[needle]
                hits.append(Hit(start, start + len(needle), Reason(reason.kind, f"echo of {reason.rule}"), value))
        return hits


def _name_spellings(value: bytes) -> list[bytes]:
    name = value.decode(errors="replace")
    if len(name) < _SHORTEST_NAME:
        return []
    forms = {name, name.upper(), name.title()}
    for part in _NAME_PART.findall(name[:200]):
        if not part.islower():  # Not "van" or "der".
            forms.update((part, part.upper(), part.title()))
    return [form.encode() for form in sorted(forms)]


def _is_cheap(needles: list[bytes], text: bytes) -> bool:
    return len(needles) <= 48 or len(needles) * len(text) <= 250_000


def _one_by_one(text: bytes, needles: list[bytes]) -> Iterator[tuple[int, bytes]]:
    for needle in needles:
        start = text.find(needle)
        while start >= 0:
            yield start, needle
            start = text.find(needle, start + len(needle))


def _all_at_once(text: bytes, needles: list[bytes]) -> Iterator[tuple[int, bytes]]:
    """One pass over the words, each looked up among the needles that begin with it."""
    wanted = set(needles)
    by_first_word: dict[bytes, set[tuple[int, int]]] = {}
    for needle in needles:
        if first := _ANCHOR.search(needle):
            by_first_word.setdefault(first[0], set()).add((first.start(), len(needle)))
    for word in metered(_ANCHOR.finditer(text), 1):
        for offset, length in by_first_word.get(word[0], ()):
            start = word.start() - offset
            if (found := text[start : start + length]) in wanted:
                yield start, found
            spend(1 + length // 256)


def _stands_alone(text: bytes, start: int, end: int) -> bool:
    before, after = text[max(start - 4, 0) : start], text[end : end + 4]
    is_tag = before.endswith((b"<", b"</")) and after[:1] in b"> /" and text[start:end].isalpha()
    if is_tag or after.startswith(b'="'):  # The name of an element or an attribute is structure.
        return False
    joins_before = _is_letter(before.decode(errors="ignore")[-1:]) and _is_letter(_character_at(text, start))
    last = text[max(end - 4, start) : end].decode(errors="ignore")[-1:]
    return not joins_before and not (_is_letter(last) and _is_letter(_character_at(text, end)))


def _character_at(text: bytes, position: int) -> str:
    return text[position : position + 4].decode(errors="replace")[:1]


def _is_letter(character: str) -> bool:
    """Of a script that parts its words with spaces."""
    return character.isalnum() and (character < _FIRST_UNSPACED_SCRIPT or "\u1e00" <= character <= "\u1fff")
