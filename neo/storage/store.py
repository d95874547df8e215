"""The interface that every store implements, and its errors. A key is a relative path with `/` between its parts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from neo.errors import NeoError

PROBE_KEY = ".neo-check"
PARALLEL_REQUESTS = 8


class StoreError(NeoError):
    """A store operation failed. Trying again may help."""


class StoreConfigError(StoreError):
    """The bucket, the folder or the credentials are wrong. This is not an outage: somebody must correct them."""


class ContentRejected(StoreError):
    """The store will never accept this content, so do not retry."""


class StoredObject(NamedTuple):
    key: str
    size: int


class Store(Protocol):
    """A store can be shared between threads, and can be pickled."""

    address: str

    def put(self, key: str, data: bytes) -> None:
        """Write the object atomically. It is durable when this returns."""

    def get(self, key: str, part: range | None = None) -> bytes | None:
        """Return the object, or that range of its bytes. Return None if there is no such object."""

    def list(self, folder: str, after: str = "") -> Iterator[StoredObject]:
        """Yield the objects below `folder` (empty, or ending in `/`) whose keys sort after `after`, in key order."""

    def folders(self, folder: str) -> Iterator[str]:
        """Yield the names of the folders directly in `folder`."""

    def delete(self, keys: Iterable[str]) -> None: ...

    def check(self, *, write: bool = False) -> None:
        """Raise StoreError unless the store can be read or, with `write`, written."""
