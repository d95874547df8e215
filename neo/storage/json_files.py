"""Reads the small files that lie beside the segments: losses, request counts and learned places."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import msgspec

from neo.storage.store import PARALLEL_REQUESTS, Store

T = TypeVar("T")


def read_json_files(store: Store, keys: Iterable[str], kind: type[T]) -> Iterator[tuple[str, T | None]]:
    """Yield each key with its content, or with None if the file is damaged or gone. Several are read at once."""

    def read(key: str) -> tuple[str, T | None]:
        try:
            return key, msgspec.json.decode(store.get(key) or b"", type=kind)
        except ValueError:
            return key, None

    with ThreadPoolExecutor(PARALLEL_REQUESTS) as threads:
        yield from threads.map(read, keys)
