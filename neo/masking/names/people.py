"""Tells a person's name from other capitalised text, such as `Edit Profile` or `Acme Ltd`."""

import re
from functools import lru_cache

from neo.masking.names import vocabulary

PARTICLES = frozenset(vocabulary.PARTICLES.split())
# Han, kana and Hangul have no capitals, and a name in them is a few characters.
CJK_LETTER = "[\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]"
CJK_NAME = re.compile(f"{CJK_LETTER}{{1,5}}[ \u3000]?{CJK_LETTER}{{1,5}}")

_MAX_BYTES = 80
_MAX_WORDS = 6
_NEVER_NAMES = frozenset(vocabulary.NEVER_NAMES.split())
_COMMON_WORDS = _NEVER_NAMES.union(vocabulary.WORDS_AND_NAMES.split())
_WORD = re.compile(r"(?>[^\W\d_]{1,4}\.)++|[^\W\d_]++(?>['\u2019-][^\W\d_]++)*+")
_LEADING_WORD = re.compile(r"(?:[^\W\d_]\.|[^\W\d_]++(?>['\u2019-][^\W\d_]++)*+)(?![\w@:]) ?")


def looks_like_name(value: bytes, *, min_words: int = 2) -> bool:
    """Whether the value is a few capitalised words, none of which belongs to a page or a company."""
    return len(value) <= _MAX_BYTES and _looks_like_name(value, min_words)


@lru_cache(maxsize=1024)
def _looks_like_name(value: bytes, min_words: int) -> bool:
    words = value.decode(errors="replace").replace(", ", " ", 1).split()
    own = [word for word in words if word not in PARTICLES]
    if not min_words <= len(own) <= _MAX_WORDS or words[-1] in PARTICLES:
        return False
    return all(map(_may_be_in_name, own)) and not all(map(str.isupper, own))


def leading_name(text: bytes) -> bytes:
    """Return the capitalised words that begin the text: `Ada Berg` for `Ada Berg on Monday`."""
    decoded = text[:_MAX_BYTES].decode(errors="surrogateescape")
    position = end = 0
    while word := _LEADING_WORD.match(decoded, position):
        position = word.end()
        if _may_be_in_name(word[0].rstrip()):
            end = position
        elif word[0].rstrip() not in PARTICLES:
            break
    return decoded[:end].rstrip().encode()


def is_common_word(word: str) -> bool:
    """Whether pages use this word for other things than a name, as they do `Page`, `May` and `Admin`."""
    return word.lower() in _COMMON_WORDS


@lru_cache(maxsize=4096)
def _may_be_in_name(word: str) -> bool:
    if not word[0].isupper() or not _WORD.fullmatch(word):
        return False
    lower = word.lower().rstrip(".")
    return lower not in _NEVER_NAMES and (len(lower) < 6 or lower.removesuffix("s") not in _NEVER_NAMES)
