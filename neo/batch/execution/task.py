"""The piece of work that an executor runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from neo.batch.execution.pair_limits import Guard
from neo.batch.plan import WorkUnit

R = TypeVar("R")


@dataclass(frozen=True)
class Task(Generic[R]):
    """A function and the unit to call it with. Tasks are pickled and sent to other processes."""

    unit: WorkUnit
    run: Callable[[WorkUnit, Guard], R]
