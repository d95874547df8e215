"""A value that was masked on one side and escaped masking on the other must not be shown.

Without the key we cannot tell which words the tokens stand for, so every word that the masked side lacks is hidden.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from neo.mask_token import TOKEN

_WORD = re.compile(r"\w+")
_HIDDEN_RUN = re.compile(r"\0(?:[ @.+'’/()-]{0,3}\0)*")


def texts_in(value: Any, *, keys: bool = True) -> Iterator[str]:
    """Every string and number in a JSON value."""
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending.extend(value.values())
            pending.extend(value if keys else ())
        elif isinstance(value, list):
            pending.extend(value)
        elif value is not None and not isinstance(value, bool):
            yield str(value)


def token_kinds(value: Any) -> Counter[str]:
    return Counter(token["kind"] for text in texts_in(value) if "neo_" in text for token in TOKEN.finditer(text))


def words_in(value: Any, *, keys: bool = True) -> set[str]:
    return {word for text in texts_in(value, keys=keys) for word in _WORD.findall(TOKEN.sub(" ", text))}


def stand_in(kind: str, json_type: str = "string") -> str:
    return f"neo_{kind}_{json_type}_{'0' * 16}"


class Hidden:
    """The words of one side that may be what the other side masked."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._kind = "value"

    def add(self, words: set[str], kind: str) -> None:
        self._words |= words
        self._kind = kind

    def add_unknown(self, other: "Hidden", masked_text: str) -> None:
        """Those of the other's words that the masked side has nowhere, not even as a key or a class."""
        if other._words:
            self.add(other._words - words_in(masked_text), other._kind)

    def text(self, text: str) -> str:
        if not self._words:
            return text
        marked = _WORD.sub(lambda word: "\0" if word[0] in self._words else word[0], text.replace("\0", "\ufffd"))
        return _HIDDEN_RUN.sub(stand_in(self._kind), marked)

    def value(self, value: Any) -> Any:
        """For a value that is already cut to a small size."""
        if not self._words or value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.text(key): self.value(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        return stand_in(self._kind, "number") if words_in(value) & self._words else value
