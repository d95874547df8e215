"""Keeps a body as it streams past, in bounded memory."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from neo.record import Withheld

_PAST_LIMIT = "past the capture limit"
_MEMORY_FULL = "the proxy's capture memory was full"
CAPTURE_REASONS = frozenset({_PAST_LIMIT, _MEMORY_FULL})
"""The length and digest of a body that was withheld for one of these are those of its bytes as they were sent."""


class Digest(Protocol):
    def update(self, data: bytes, /) -> None: ...

    def hexdigest(self) -> str: ...


@dataclass
class MemoryBudget:
    """The number of bytes that several buffers may still take together."""

    free: int


class BodyBuffer:
    """Keeps up to `limit` bytes. Past that, or when the budget is spent, it keeps only the length and a digest."""

    def __init__(self, limit: int, new_digest: Callable[[], Digest], budget: MemoryBudget | None = None) -> None:
        self.length = 0
        self._limit = limit
        self._new_digest = new_digest
        self._budget = budget or MemoryBudget(limit)
        self._kept = io.BytesIO()
        """Unlike a bytearray, this gives its bytes away without copying them."""
        self._digest: Digest | None = None

    def add(self, data: bytes) -> None:
        self.length += len(data)
        if self._digest is None and (self.is_past_limit or len(data) > self._budget.free):
            self._digest = self._new_digest()
            self._digest.update(self.content)
            self.release()
        if self._digest is None:
            self._budget.free -= self._kept.write(data)
        else:
            self._digest.update(data)

    @property
    def is_past_limit(self) -> bool:
        return self.length > self._limit

    @property
    def content(self) -> bytes:
        """The body. It is empty if the body is withheld."""
        return self._kept.getvalue()

    @property
    def withheld(self) -> Withheld | None:
        """What a record holds in place of a body that could not be kept."""
        if self._digest is None:
            return None
        return Withheld(_PAST_LIMIT if self.is_past_limit else _MEMORY_FULL, self.length, self._digest.hexdigest())

    def release(self) -> None:
        """Drop the bytes, and give their memory back to the budget."""
        self._budget.free += self._kept.tell()
        self._kept = io.BytesIO()
