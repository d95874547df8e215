"""Finds the random-looking words in which two texts differ. Whether they are noise takes many pairs to tell."""

import re
from typing import NamedTuple

from neo.comparators.noise.random_words import is_class_hash, is_clearly_random
from neo.mask_token import TOKEN
from neo.masking.id_shape import looks_like_id
from neo.text.memo import memoised

_WORD = re.compile(r"((?a:[\w-]+))")
_WORD_OR_BASE64 = re.compile(r"((?<![\w+/])[A-Za-z\d+/]{16,}={0,2}(?![\w+/-])|(?a:[\w-]+))")
_SEPARATOR = re.compile(r"([_/-])")
_READABLE = re.compile(r"(?=.*[g-z])[A-Z]?[a-z]{3,}|\d{1,3}")
_MIN_CHARS = 7
_MIN_CLASS_CHARS = 5
_MIN_DIGITS = 8
_LONG_CHARS = 40
_MAX_TEXT_CHARS = 4_000
_BEFORE_CHARS = 40
_AFTER_CHARS = 80


class Swap(NamedTuple):
    """One word of N's text with the word that stands in its place. Both are tokens, or neither is."""

    base: str
    new: str
    before: str
    after: str
    is_clear: bool
    """False for two long numbers. They count as random only among others that clearly are."""


def find_swaps(base: str, new: str, *, are_classes: bool = False) -> list[Swap]:
    """Return nothing unless the texts differ in such words alone. Generated classes are short and vary in length."""
    if max(len(base), len(new)) > _MAX_TEXT_CHARS:
        return []
    return _swaps_of_words(_WORD, base, new, are_classes) or _swaps_of_words(_WORD_OR_BASE64, base, new, are_classes)


@memoised
def _swaps_of_words(word: re.Pattern[str], base: str, new: str, are_classes: bool) -> list[Swap]:
    base_parts, new_parts = word.split(base), word.split(new)
    if base_parts[::2] != new_parts[::2]:
        return []
    swaps, end = [], 0
    for one, other in zip(base_parts, new_parts, strict=True):
        start, end = end, end + len(one)
        if one == other:
            continue
        is_masked = TOKEN.fullmatch(one) is not None and TOKEN.fullmatch(other) is not None
        skipped, first, second = (0, one, other) if is_masked else _without_common_ends(one, other)
        at = start + skipped
        before, after = base[max(0, at - _BEFORE_CHARS) : at], base[at + len(first) :][:_AFTER_CHARS]
        is_clear = is_masked or (not before.endswith("#") and _are_random(first, second, are_classes))  # `#` colours.
        if not (is_clear or _are_long_numbers(first, second)):
            return []
        swaps.append(Swap(first, second, before, after, is_clear))
    return swaps


def _without_common_ends(base: str, new: str) -> tuple[int, str, str]:
    """Turn `form-2ccc0927` and `form-f6622db7` into the length of `form-` and the two hashes."""
    one, other = _SEPARATOR.split(base), _SEPARATOR.split(new)
    start = 0
    while start < min(len(one), len(other)) - 1 and one[start] == other[start]:
        start += 1
    while start < min(len(one), len(other)) - 1 and one[-1] == other[-1]:
        del one[-1], other[-1]
    return sum(map(len, one[:start])), "".join(one[start:]), "".join(other[start:])


def _are_random(base: str, new: str, are_classes: bool) -> bool:
    """By chance one of two random words may look like a number or a name, so one that clearly is random is enough."""
    shortest, gap = min(len(base), len(new)), abs(len(base) - len(new))
    if "neo_" in base + new or _differ_in_a_word(base, new):
        return False
    if are_classes:
        return shortest >= _MIN_CLASS_CHARS and gap <= 2 and any(map(is_class_hash, (base, new)))
    if shortest < _MIN_CHARS or gap > (shortest // 10 if shortest >= _LONG_CHARS else 0):
        return False
    return all(looks_like_id(word.encode()) for word in (base, new)) and any(map(is_clearly_random, (base, new)))


def _differ_in_a_word(base: str, new: str) -> bool:
    """Whether something that a person could read changed beside the random part, as `large` to `small`."""
    one, other = _SEPARATOR.split(base), _SEPARATOR.split(new)
    return len(one) == len(other) and any(
        first != second and _READABLE.fullmatch(first) and _READABLE.fullmatch(second)
        for first, second in zip(one, other, strict=True)
    )


def _are_long_numbers(base: str, new: str) -> bool:
    return base.isdigit() and new.isdigit() and len(base) == len(new) >= _MIN_DIGITS
