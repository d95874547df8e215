"""Says whether a word looks random. Each test is as strict as the evidence beside the word is weak.

A name such as `nonce` already says much, so `is_id` asks only what masking asks. The place before `.js` says less, and
`is_clearly_random` has nothing but the word to go by.
"""

import re

from neo.masking.id_shape import looks_like_id

_ID_CHARACTERS = re.compile(r"[\w+/=.:;|~%$!-]{6,4096}", re.ASCII)
_HASH = re.compile(r"[0-9a-f]{6,64}|(?=.*[\dA-Z])[\w-]{8,64}", re.ASCII)
_NAME_OF_A_FILE = re.compile(r"[A-Z]?[a-z_]+\d*|\d+x\d+|[A-Z_]*\d{4,}|\d+")
_HEX = re.compile(r"(?=.*[a-f])(?=.*\d)[0-9a-f-]+|(?=.*[A-F])(?=.*\d)[0-9A-F-]+")
_NAME_NUMBER_OR_DATE = re.compile(r"[A-Za-z][a-z]*\d*|[A-Z]*[\d_-]+|\d+x\d+|\d+[A-Za-z]{1,4}|[\d_T-]+Z?")


def is_id(text: str) -> bool:
    return _ID_CHARACTERS.fullmatch(text) is not None and looks_like_id(text.encode())


def is_hash_or_number(text: str) -> bool:
    return _HASH.fullmatch(text) is not None


def is_file_hash(text: str) -> bool:
    """A word, a size or an article number such as `SKU100200` says which file this is, so it is no hash."""
    return is_hash_or_number(text) and not _NAME_OF_A_FILE.fullmatch(text)


def is_class_hash(word: str) -> bool:
    """A generated class is too short for an id, so it is judged as if it stood twice."""
    return word.isalnum() and is_clearly_random(word) and looks_like_id(f"{word}-{word}".encode())


def is_clearly_random(word: str) -> bool:
    """An article number such as `SKU100200`, a size or a date says something."""
    return bool(_HEX.fullmatch(word)) or not _NAME_NUMBER_OR_DATE.fullmatch(word)
