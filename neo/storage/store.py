"""What every store can do. A key is a relative path with `/` between its parts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from neo.errors import NeoError

PROBE_KEY = ".neo-check"
PARALLEL_REQUESTS = 8


class StoreError(NeoError):
    """The store did not do what was asked. Trying again may help."""


class WrongSetting(StoreError):
    """No outage: the bucket, the folder or the credentials are wrong, and somebody must correct them."""


class Refused(StoreError):
    """The store will never take this content, however often it is sent."""


class Stored(NamedTuple):
    key: str
    size: int


class Store(Protocol):
    """Safe to share between threads, and to pickle."""

    address: str

    def put(self, key: str, data: bytes) -> None:
        """All of it or nothing, and durable on return."""

    def get(self, key: str, part: range | None = None) -> bytes | None:
        """The object, or that range of its bytes; None if there is no such object."""

    def list(self, folder: str, after: str = "") -> Iterator[Stored]:
        """Lazily, in key order, all below `folder` (empty, or ending in `/`) whose key sorts after `after`."""

    def folders(self, folder: str) -> Iterator[str]:
        """The names of the folders directly in `folder`."""

    def delete(self, keys: Iterable[str]) -> None: ...

    def check(self, *, write: bool = False) -> None:
        """Raise StoreError unless the store can be read or, with `write`, written."""
