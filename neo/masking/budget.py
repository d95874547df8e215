"""A bound on the work for one body or head. It counts steps and not time, so both sides of a pair stop alike.

A step is about a microsecond. Every loop whose length the text decides reports here.
"""

from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from neo.http.body import UnreadableBody

MAX_STEPS = 2_000_000

T = TypeVar("T")


class Effort:
    """Work within `with` is charged to it. It can be entered again, and goes on counting."""

    def __init__(self, steps: int) -> None:
        self.left = steps

    def __enter__(self) -> None:
        self._outer = _current.set(self)

    def __exit__(self, *_: object) -> None:
        _current.reset(self._outer)


_current: ContextVar[Effort | None] = ContextVar("effort", default=None)


def spend(steps: int) -> None:
    if effort := _current.get():
        effort.left -= steps
        if effort.left < 0:
            raise UnreadableBody("too intricate")


def metered(items: Iterable[T], steps_each: int) -> Iterator[T]:
    for item in items:
        spend(steps_each)
        yield item
