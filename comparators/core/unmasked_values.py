"""Hides a value that was masked on one side of a pair but not on the other.

Without the mask key, Neo cannot tell which words a token stands for. So it hides every word that the masked side lacks.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from neo.mask_token import TOKEN

_WORD = re.compile(r"\w+")
_HIDDEN_RUN = re.compile(r"\0(?:[ @.+'’/()-]{0,3}\0)*")


def texts_in(value: Any, *, keys: bool = True) -> Iterator[str]:
    """Yield every string and number in a JSON value."""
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


def count_token_kinds(value: Any) -> Counter[str]:
    return Counter(token["kind"] for text in texts_in(value) if "neo_" in text for token in TOKEN.finditer(text))


def words_in(value: Any, *, keys: bool = True) -> set[str]:
    return {word for text in texts_in(value, keys=keys) for word in _WORD.findall(TOKEN.sub(" ", text))}


def placeholder_token(kind: str, json_type: str = "string") -> str:
    return f"neo_{kind}_{json_type}_{'0' * 16}"


class HiddenWords:
    """The words of one side that may be what the other side masked."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._kind = "value"

    def add(self, words: set[str], kind: str) -> None:
        self._words |= words
        self._kind = kind

    def add_if_absent_from(self, masked_text: str, other: "HiddenWords") -> None:
        """Add the words of `other` that occur nowhere on the masked side, not even as a key or a class."""
        if other._words:
            self.add(other._words - words_in(masked_text), other._kind)

    def hide_in_text(self, text: str) -> str:
        if not self._words:
            return text
        marked = _WORD.sub(lambda word: "\0" if word[0] in self._words else word[0], text.replace("\0", "\ufffd"))
        return _HIDDEN_RUN.sub(placeholder_token(self._kind), marked)

    def hide_in_value(self, value: Any) -> Any:
        """Hide the words in a JSON value, which must already be truncated."""
        if not self._words or value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            return self.hide_in_text(value)
        if isinstance(value, dict):
            return {self.hide_in_text(key): self.hide_in_value(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self.hide_in_value(item) for item in value]
        return placeholder_token(self._kind, "number") if words_in(value) & self._words else value
