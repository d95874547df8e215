"""Limits the size of tables and texts. A table has the same content in whatever order it is filled and merged.

A table keeps the keys that sort first. A key that is among the first of the whole is among the first of every part,
so what is kept is exact. Dropping the rarest keys instead would depend on the order of arrival.
"""

import zlib
from collections.abc import Callable
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")


def trim(table: dict[K, V], limit: int, rank: Callable[[K], Any] | None = None) -> list[tuple[K, V]]:
    """Removes and returns all but the `limit` entries that rank first. No two keys may rank the same."""
    if len(table) <= limit:
        return []
    keys: list[Any] = list(table)
    keys.sort(key=rank)
    return [(key, table.pop(key)) for key in keys[limit:]]


def stable_hash(text: str) -> int:
    """Returns the same hash in every process, unlike the built-in `hash`."""
    return zlib.crc32(text.encode(errors="backslashreplace"))


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def json_safe(text: str, limit: int) -> str:
    """Clips the text and escapes lone surrogates, which JSON in UTF-8 cannot hold."""
    return clip(text, limit).encode(errors="backslashreplace").decode()
