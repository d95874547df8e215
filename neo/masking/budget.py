"""Limits the work that masking does for one body or head.

It counts steps and not time, so both sides of a pair stop at the same point. A step is about a microsecond. Every loop
whose length depends on the text must call `spend` or `metered`.
"""

from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from neo.http.body import UnreadableBody

MAX_STEPS = 2_000_000

T = TypeVar("T")


class MaskingBudget:
    """Steps spent inside `with` count against this budget. It can be entered again, and keeps its count."""

    def __init__(self, steps: int) -> None:
        self.left = steps

    def __enter__(self) -> None:
        self._outer = _current.set(self)

    def __exit__(self, *_: object) -> None:
        _current.reset(self._outer)


_current: ContextVar[MaskingBudget | None] = ContextVar("budget", default=None)


def spend(steps: int) -> None:
    if budget := _current.get():
        budget.left -= steps
        if budget.left < 0:
            raise UnreadableBody("too intricate")


def metered(items: Iterable[T], steps_each: int) -> Iterator[T]:
    for item in items:
        spend(steps_each)
        yield item
