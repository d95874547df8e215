"""Finds the candidates of a text: the spans that are shaped like a name, an address or a phone number.

Where a candidate begins and ends depends on the text alone. What a host has learned decides only which candidates it
masks. So two hosts that mask one person make the same token, whether they know the value or only its place.
"""

import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from neo.masking.budget import metered, spend
from neo.masking.re2_search import Re2Search
from neo.rules.mask import Shape

KINDS: dict[Shape, str] = {
    "name": "name",
    "one-word name": "name",
    "name without capitals": "name",
    "address": "address",
    "phone": "phone",
}
"""The kind of token that each shape gets."""

COMMON_SHAPES: frozenset[Shape] = frozenset({"one-word name", "name without capitals"})
"""Much ordinary text has these shapes too, so a place needs more evidence before all of it is masked there."""

_GREETINGS = (
    "hi hello dear welcome back thanks mr mrs ms dr hallo willkommen zurück liebe lieber danke herr frau "
    "bonjour bonsoir salut bienvenue madame monsieur hola ciao hej"
).encode().split()  # fmt: skip
# German nouns have capitals, so `Der Kurs` has the shape of a name. Words that also begin names (Das, Im) are not here.
_DETERMINERS = b"the your our der die ein eine kein keine ihr ihre mein meine unser unsere alle neue votre"
_COMMANDS = b"new add edit view show hide delete remove create update save copy share cancel open close sign select"
_NOT_NAME_STARTS = frozenset(
    [*_GREETINGS, *_DETERMINERS.split(), *_COMMANDS.split(), *b"by from to for of ask call contact about user".split()]
)
_GREETING = re.compile(rb"(?i)\b(?:%b|by|in as)[.,]? \Z" % b"|".join(_GREETINGS))


def _capitals_after_first_byte() -> bytes:
    """Match the rest of a capital letter of the Latin, Greek or Cyrillic script, once its first byte has been read."""
    endings: dict[bytes, bytes] = {}
    for letter in filter(str.isupper, map(chr, range(0xC0, 0x500))):
        first, second = letter.encode()
        endings[bytes([first])] = endings.get(bytes([first]), b"") + bytes([second])
    return b"(?>(?<=[A-Z])|%b)" % b"|".join(b"(?<=%b)[%b]" % ending for ending in endings.items())


# Each pattern begins with a set of bytes, and looks behind only after it. The engine then skips other bytes quickly.
_CAPITAL_BYTE, _CAPITAL_REST = rb"[A-Z\xc3-\xd3]", _capitals_after_first_byte()
_LETTERS = rb"(?>[A-Za-z]++|[\xc3-\xd3][\x80-\xbf]|\xe1[\xb8-\xbb][\x80-\xbf])*+"
_LOWER_WORD = rb"(?>[a-z]|\xc3[\x9f-\xbf]){1,12}+"
_SLUG_WORD = rb"[a-z\x80-\xd3]++(?!\w)"
_NEXT_WORD = rb"%b%b%b(?!\d)" % (_CAPITAL_BYTE, _CAPITAL_REST, _LETTERS)
_PARTICLES = (
    rb"(?>(?>van|von|der|den|del|della|de|da|di|du|dos|do|la|le|ten|ter|bin|binti|ibn|al|el|af|zu|y) ){0,2}"
    rb"(?>d'|d\xe2\x80\x99|[ae]l-)?"
)
_BETWEEN_WORDS = rb"(?>(?>[ _+]|\xc2\xa0|(?<=\b[A-Z])\. )%b|['-]|\xe2\x80\x99)" % _PARTICLES
_MORE_WORDS = rb"(?>%b%b){0,7}+" % (_BETWEEN_WORDS, _NEXT_WORD)
_WORDS = rb"%b(?<![\w\xc3-\xd3].)(?<![\xc3-\xd3]..)%b%b(?!\d)%b" % (_CAPITAL_BYTE, _CAPITAL_REST, _LETTERS, _MORE_WORDS)

_NAME = re.compile(_WORDS)
_NUMBER_AND_STREET = re.compile(
    rb"\d(?<![\w.:/-].)\d{0,4}+[A-Za-z]?,? (?>%b[ ']){0,3}+%b%b" % (_LOWER_WORD, _NEXT_WORD, _MORE_WORDS)
)
_STREET_AND_NUMBER = re.compile(_WORDS + rb"[.,]? \d{1,4}+[a-z]?(?![\w:/]|[.,]\d)")
_PHONE = re.compile(rb"[+(\d](?<![\w.+(/-].)(?=[\d ().-]{6})(?>[ ().-]{0,2}+\d{1,15}+){1,7}+(?![\w:/])")
_FIELD_WITHOUT_CAPITALS = re.compile(
    rb"""[">,;\t\n]\s{0,80}+(?![a-z.-]++["<,;\t\r\n])([a-z\xc3-\xed](?>[a-z.\x80-\xed-]++| (?=[a-z\xc3-\xed])){1,7}+)"""
    rb"""(?=\s{0,80}+(?:["<,;\xff]|\Z)|[\t\r\n])"""
)
# An id in a slug stays readable, because each build may have its own.
_SLUG = re.compile(rb"[/-](?<!\D-)(%b(?>-%b)++)" % (_SLUG_WORD, _SLUG_WORD))
_NUMBER_AND_STREET_SIGN = rb"\d[A-Za-z]?,? (?:[a-z\x80-\xc3]+[ ']){0,3}[A-Z\xc3-\xd3]"
_STREET_AND_NUMBER_SIGN = rb"[A-Z\xc3-\xd3][A-Za-z\x80-\xe1]*[.,]? \d"
_PHONE_SIGN = rb"\d(?:[ ().-]{0,2}\d){6}"
_DATE = re.compile(rb"\d{4}[.-]\d\d[.-]\d\d(?!\d)|\d\d?[.-]\d\d?[.-]\d{4}(?!\d)|\d+\.\d+\Z")
_WORD = re.compile(r"[^\s_+,.]+")
_FIRST_WORD = re.compile(rb"([A-Za-z]+)(?>[ _+]|\xc2\xa0)")
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
_PHONE_DIGITS = range(7, 16)
_DIGITS_WITHOUT_PREFIX = 9
_MAX_BYTES = 120


class Form(NamedTuple):
    """What a candidate holds."""

    shape: Shape
    words: tuple[str, ...]
    """They are in lower case. A phone number is one word: its last digits."""
    skipped: int = 0
    """The bytes at the start that are no part of the name, as in `Hello Ada`."""
    is_slug: bool = False
    """It is a segment of a path, such as `thanks-ada-berg`. Only a known whole name tells that it shows a person."""


@lru_cache(maxsize=8192)
def _name_form(written: bytes) -> Form | None:
    skipped = 0
    while (first := _FIRST_WORD.match(written, skipped)) and first[1].lower() in _NOT_NAME_STARTS:
        skipped = first.end()
    words = _words(written[skipped:])
    if len(words) == 1 and (len(words[0]) < 2 or words[0].encode() in _NOT_NAME_STARTS):
        return None
    return Form("name" if len(words) > 1 else "one-word name", words, skipped)


@lru_cache(maxsize=1024)
def _slug_form(written: bytes) -> Form:
    return Form("name", tuple(written.decode(errors="replace").split("-")), is_slug=True)


@lru_cache(maxsize=1024)
def _address_form(written: bytes) -> Form:
    return Form("address", _words(written))


@lru_cache(maxsize=1024)
def _phone_form(written: bytes) -> Form | None:
    digits = written.translate(None, _NOT_DIGITS)
    is_short_number = digits == written and len(digits) < _DIGITS_WITHOUT_PREFIX
    if len(digits) not in _PHONE_DIGITS or is_short_number or _DATE.match(written):
        return None
    return Form("phone", (digits[-_DIGITS_WITHOUT_PREFIX:].decode(),))


@lru_cache(maxsize=8192)
def _uncapitalised_form(written: bytes) -> Form | None:
    text = written.decode(errors="replace")
    is_one_plain_word = written.isascii() and " " not in text
    if is_one_plain_word or text != text.lower() or not text[0].isalpha():
        return None
    return Form("name without capitals", (text,))


def _words(written: bytes) -> tuple[str, ...]:
    return tuple(_WORD.findall(written.decode(errors="replace").replace("\u2019", "'").casefold()))


Found = tuple[int, int, Form]
"""The start, the end and the form of a candidate."""


class _Search(NamedTuple):
    shapes: frozenset[Shape]
    pattern: re.Pattern[bytes]
    form_of: Callable[[bytes], Form | None]
    sign: Re2Search | None = None
    """Each match of the pattern holds this sign, which RE2 finds many times faster."""

    def run(self, text: bytes) -> list[Found]:
        spend(len(text) // 64)
        group, form_of = self.pattern.groups, self.form_of
        return [
            (found.start(group) + form.skipped, found.end(), form)
            for found in metered(self._near_signs(text, self.sign) if self.sign else self.pattern.finditer(text), 1)
            if len(written := found[group]) <= _MAX_BYTES and (form := form_of(written))
        ]

    def _near_signs(self, text: bytes, signs: Re2Search) -> Iterator[re.Match[bytes]]:
        """Search from the `<` before each sign to the next."""
        end = 0
        while sign := signs.first(text, end):
            spend(4)
            start = max(text.rfind(b"<", end, sign[0]), end)
            end = text.find(b"<", sign[0]) + 1 or len(text)
            yield from self.pattern.finditer(text, start, end)


_SEARCHES = (
    _Search(frozenset(["address"]), _NUMBER_AND_STREET, _address_form, Re2Search(_NUMBER_AND_STREET_SIGN)),
    _Search(frozenset(["address"]), _STREET_AND_NUMBER, _address_form, Re2Search(_STREET_AND_NUMBER_SIGN)),
    _Search(frozenset(["name", "one-word name"]), _NAME, _name_form),
    _Search(frozenset(["name"]), _SLUG, _slug_form),
    _Search(frozenset(["phone"]), _PHONE, _phone_form, Re2Search(_PHONE_SIGN)),
    _Search(frozenset(["name without capitals"]), _FIELD_WITHOUT_CAPITALS, _uncapitalised_form),
)


class Candidates:
    """Searches one text. Each pattern runs once, however often its candidates are asked for."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._found: dict[int, list[Found]] = {}

    def of(self, shapes: Collection[Shape]) -> list[Found]:
        """Return the candidates of these shapes. Some may have other shapes."""
        found: list[Found] = []
        for number, search in enumerate(_SEARCHES):
            if not search.shapes.isdisjoint(shapes):
                if number not in self._found:
                    self._found[number] = search.run(self._text)
                found += self._found[number]
        return found


def follows_greeting(text: bytes, start: int) -> bool:
    return _GREETING.search(text, max(start - 14, 0), start) is not None
