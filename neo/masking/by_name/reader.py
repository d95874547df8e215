"""From the places where a search saw a sensitive name to the fields that stand there."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

from neo.masking.by_name.sibling_fields import Field
from neo.masking.hit import Reason, Span, Syntax
from neo.masking.names.matching import Names


class FieldReader(ABC):
    def __init__(self, text: bytes, syntax: Syntax, names: Names, judge: Callable[[bytes], Reason | None]) -> None:
        self._text = text
        self._syntax = syntax
        self._names = names
        self._judge = judge
        self._done = 0
        """No stretch is read twice, which keeps the time linear."""

    def fields(self, matches: Iterable[Span]) -> list[Field]:
        return [field for start, end in matches if start >= self._done and (field := self._read(start, end))]

    @abstractmethod
    def _read(self, start: int, end: int) -> Field | None: ...
