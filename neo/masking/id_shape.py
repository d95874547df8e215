"""Tells a generated id from a value that means something.

Comparing takes a changed token of the kind `session` or `csrf` for noise, and cannot see the value behind it. So only
a value that looks generated may get such a kind.
"""

import re
from functools import lru_cache

_RUN = re.compile(rb"[A-Za-z0-9]+")
_HEX = re.compile(rb"[0-9a-f]{8,}")
_WORD_OR_SMALL_NUMBER = re.compile(rb"[A-Z]?[a-z]++(?:[A-Z][a-z]{3,}+)?|[A-Z]{1,11}|\d{1,4}")
_UNSPEAKABLE = re.compile(rb"(?i)[b-df-hj-np-tv-xz]{6}")
_MAX_WORD_BYTES = 15
_MIN_RANDOM_BYTES = 6
_MIN_LONG_ID_BYTES = 16
_SAMPLE_BYTES = 256


def looks_like_id(value: bytes) -> bool:
    """Whether enough letters and digits are outside words and small numbers. `Spring 2026` has none."""
    random_bytes = sum(map(len, filter(_is_random, _RUN.findall(value[:_SAMPLE_BYTES]))))
    # By chance, the dashes of a long Base64 id can split most of it into what looks like words.
    is_long = len(value) >= _MIN_LONG_ID_BYTES and b" " not in value
    return random_bytes >= (_MIN_RANDOM_BYTES // 2 if is_long else _MIN_RANDOM_BYTES)


@lru_cache(maxsize=1024)
def _is_random(run: bytes) -> bool:
    if not run.strip(run[:1]):  # Such as `00000000`.
        return False
    if len(run) > _MAX_WORD_BYTES or _HEX.fullmatch(run) or _UNSPEAKABLE.search(run):
        return True
    return not _WORD_OR_SMALL_NUMBER.fullmatch(run)
