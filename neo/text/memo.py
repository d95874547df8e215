"""Remembers what a function made of some texts, because one change of a template shows in many pairs."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import TypeVar, TypeVarTuple

MAX_CHARS = 200_000
_CHARS_OF_AN_ENTRY = 200
_MAX_CHARS_OF_A_CALL = MAX_CHARS // 10

Arguments = TypeVarTuple("Arguments")
R = TypeVar("R")


def memoised(function: Callable[[*Arguments], R]) -> Callable[[*Arguments], R]:
    """Unlike `lru_cache`, this limits the length of the texts that it keeps. When it is full, it starts again.

    Nothing may change a result. Threads may share the function.
    """
    results: dict[Hashable, R] = {}
    kept_chars = 0

    @wraps(function)
    def remembering(*arguments: *Arguments) -> R:
        nonlocal kept_chars
        try:
            return results[arguments]
        except KeyError:
            pass
        result = function(*arguments)
        chars = sum([len(argument) for argument in arguments if isinstance(argument, str)])
        if chars <= _MAX_CHARS_OF_A_CALL:
            if kept_chars > MAX_CHARS:
                results.clear()
                kept_chars = 0
            results[arguments] = result
            kept_chars += chars + _CHARS_OF_AN_ENTRY
        return result

    return remembering
