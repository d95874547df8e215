"""Replaces a function that is written in C."""

import importlib
from collections.abc import Callable
from types import MethodType, ModuleType
from typing import Any


class _Owner:
    def __init__(self, module: ModuleType) -> None:
        self._name = module.__name__

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self._name,)


def replace(module: ModuleType, name: str, function: Callable[..., Any]) -> None:
    """`function` takes one more argument first, which it ignores.

    A plain function would not do: in `class Cache: timer = time.time` it would become a method. A bound method stays
    as it is there, is as quick, and is pickled as a reference to the module's attribute.
    """
    function.__module__, function.__doc__ = module.__name__, getattr(module, name).__doc__
    function.__name__ = function.__qualname__ = name
    setattr(module, name, MethodType(function, _Owner(module)))
