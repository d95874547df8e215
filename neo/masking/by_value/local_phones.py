"""Tells a phone number without a country code from other groups of digits, by the data of libphonenumber.

Almost any digits are a valid number in some country. So they must also be grouped as that country groups them.
"""

import re
from functools import lru_cache

from neo.masking.budget import spend
from neo.masking.hit import Span

# Elsewhere a local number begins with neither a 0 nor brackets, so only a word before it can tell.
_REGIONS_WITH_ZERO = ("GB", "DE", "FR", "NL", "BE", "CH", "AT", "IT", "SE", "IE", "AU", "JP")
_REGIONS_WITHOUT = ("US", "BR")
_REGIONS_AFTER_A_WORD = ("US", "GB", "DE", "ES", "NO")
_DECIDING_DIGITS = 4

_WORD_BEFORE = (
    rb"\b(?i:tel|phone|telephone|telefon|telefono|mobile|fax|call|ring|text|whatsapp)"
    rb"(?i: me| us| him| her| them| number| is| on| at)*[.:]? "
)
_GROUP_OF = rb"(?:[ ./-]\d{%d,8})"
_TWO, _THREE, _FOUR = (_GROUP_OF % digits for digits in (2, 3, 4))
# Shorter groups than these cannot make nine digits. Dates and the paths of an SVG are full of them.
_AFTER_ZERO = rb"\d{3}%b{2,4}|\d{0,3}(?:%b{3,4}|%b%b|%b%b|%b)" % (_TWO, _TWO, _THREE, _TWO, _TWO, _THREE, _FOUR)
LOCAL_PHONE_PATTERN = (
    rb"%b\(?\d(?:[ ()./-]{0,2}\d){7,13}" % _WORD_BEFORE
    + rb"|\(\d{2,5}\) ?\d{3,5}[ -]?\d{3,4}\b|\b[2-9]\d\d[.-]\d{3}[.-]\d{4}\b|\b0[1-9](?:%b)\b" % _AFTER_ZERO
)

_NUMBER = re.compile(rb"\(?\d.*")
_GROUP = re.compile(r"\d+")
_DIGIT = re.compile(r"\d")
_DATE_OR_DECIMAL = re.compile(rb"\d\d?([./-])\d\d?\1\d{4}\b|\d{4}([./-])\d\d\2\d\d\b|\d+\.\d+\Z")
_JOINED_BEFORE = re.compile(rb"(?:[\w/#=+.-]|\d[ ,:])\Z")
_MORE_DIGITS = re.compile(rb" \d")
_JOINED_AFTER = re.compile(rb"\w|[.,:/-]\d")


def local_phone(text: bytes, start: int, end: int) -> list[Span]:
    found = _NUMBER.search(text, start, end)
    if not found or _DATE_OR_DECIMAL.match(found[0]) or _JOINED_AFTER.match(text, end):
        return []
    after_word = found.start() > start
    number = found[0].decode()
    if not after_word and (len(_DIGIT.findall(number)) < 9 or _JOINED_BEFORE.search(text, max(start - 2, 0), start)):
        return []
    if number.startswith("0") and not after_word and _MORE_DIGITS.match(text, end):
        return []
    if not after_word and number.count("-") == 1 and number.replace("-", "").isdigit():  # This is usual for articles.
        return []
    spend(100)
    # The first digits decide. Without the others, the cache is small and holds nobody's number.
    kept = list(_DIGIT.finditer(number))[_DECIDING_DIGITS].start()
    return [found.span()] if _is_phone(number[:kept] + _DIGIT.sub("2", number[kept:]), after_word) else []


@lru_cache(maxsize=4096)
def _is_phone(number: str, after_word: bool) -> bool:
    import phonenumbers

    if after_word:
        return any(phonenumbers.is_possible_number_string(number, region) for region in _REGIONS_AFTER_A_WORD)
    for region in _REGIONS_WITH_ZERO if number.lstrip("(").startswith("0") else _REGIONS_WITHOUT:
        try:
            parsed = phonenumbers.parse(number, region)
        except phonenumbers.NumberParseException:
            continue
        usual = _GROUP.findall(phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.NATIONAL))
        # People group the digits after the area code as they like.
        if usual[0] == _GROUP.findall(number)[0] and phonenumbers.is_valid_number(parsed):
            return True
    return False
