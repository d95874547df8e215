"""Defines the base of the readers, which turn the matches of a search for sensitive names into fields."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

from neo.masking.by_name.sibling_fields import Field
from neo.masking.hit import Reason, Span, Syntax
from neo.masking.names.matching import NameMatcher


class FieldReader(ABC):
    def __init__(
        self, text: bytes, syntax: Syntax, names: NameMatcher, reason_for: Callable[[bytes], Reason | None]
    ) -> None:
        self._text = text
        self._syntax = syntax
        self._names = names
        self._reason_for = reason_for
        self._read_until = 0
        """Matches before this position are skipped. No text is read twice, so the time stays linear."""

    def fields(self, matches: Iterable[Span]) -> list[Field]:
        return [field for start, end in matches if start >= self._read_until and (field := self._read(start, end))]

    @abstractmethod
    def _read(self, start: int, end: int) -> Field | None: ...
