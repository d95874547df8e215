"""Neo tests the next build on today's production traffic.

The names here and those of `neo.load` are the whole public surface: see docs/python.md. Every other module is private.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from neo._public import (
        Comparator,
        Comparison,
        Delta,
        Difference,
        NeoError,
        Record,
        Request,
        Response,
        compare,
        load_rules,
        read_delta,
        read_store,
    )
else:

    def __getattr__(name: str) -> object:
        # The import is late, so that `neo --help` and the proxy do not load the comparators.
        if name not in __all__:
            raise AttributeError(f"module 'neo' has no attribute {name!r}")
        from neo import _public

        return getattr(_public, name)


__all__ = [
    "Comparator",
    "Comparison",
    "Delta",
    "Difference",
    "NeoError",
    "Record",
    "Request",
    "Response",
    "compare",
    "load_rules",
    "read_delta",
    "read_store",
]
