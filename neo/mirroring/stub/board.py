"""Bounded memory in which each worker posts entries, and all workers read them. It is never written to a file.

Each worker has a ring of its own, so posting takes no lock and production never waits for another process. A reader
checks what it has copied against a checksum, so it never uses an entry that was being written or dropped.
"""

import contextlib
import fcntl
import hashlib
import mmap
import struct
import time
import zlib
from collections.abc import Iterator

from neo.files import MEGABYTE

RING_BYTES = 32 * MEGABYTE
RING_ENTRIES = 32 * 1024
KEPT_SECONDS = 300

_KEY_BYTES = 16
_STATE = struct.Struct("QQd")
"""The number of the oldest entry and of the next one, and when the latest dropped entry was posted."""
_SLOT = struct.Struct("QIId")
"""An entry's position in all that the ring was ever given, its length, its checksum, and when it was posted."""
_LOCKED_BYTE = 4096
"""No worker has this number, so no other lock is on it."""


class Board:
    def __init__(self, workers: int, lock_descriptor: int) -> None:
        """Create it before the workers fork."""
        self.rings = [Ring() for _ in range(workers)]
        self._lock_descriptor = lock_descriptor

    def read(self, name: str) -> list[bytes]:
        key = _key(name)
        return [entry for ring in self.rings for entry in ring.read(key)]

    @property
    def complete_since(self) -> float:
        """Nothing that was posted after this Unix time is missing."""
        return max(ring.complete_since for ring in self.rings)

    @contextlib.contextmanager
    def try_lock(self) -> Iterator[bool]:
        """Yield whether this worker got the lock. It never waits."""
        try:
            fcntl.lockf(self._lock_descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _LOCKED_BYTE)
        except (BlockingIOError, PermissionError):
            yield False
            return
        try:
            yield True
        finally:
            fcntl.lockf(self._lock_descriptor, fcntl.LOCK_UN, 1, _LOCKED_BYTE)


class Ring:
    """Only one process at a time may post. Its successor goes on where it stopped."""

    def __init__(self, size: int = RING_BYTES, entries: int = RING_ENTRIES) -> None:
        self._entries = entries
        self._state = mmap.mmap(-1, _STATE.size)
        self._keys = mmap.mmap(-1, entries * _KEY_BYTES)
        self._slots = mmap.mmap(-1, entries * _SLOT.size)
        self._data = mmap.mmap(-1, size)
        self._state[:] = _STATE.pack(0, 0, time.time())

    @property
    def complete_since(self) -> float:
        return float(_STATE.unpack(self._state)[2])

    def post(self, name: str, entry: bytes) -> None:
        """The oldest entries make room for it."""
        size, (oldest, number, _) = len(self._data), _STATE.unpack(self._state)
        position = sum(self._slot(number - 1)[:2]) if number > oldest else 0
        if position % size + len(entry) > size:
            position += size - position % size
        while oldest < number and (
            number - oldest >= self._entries or position + len(entry) - self._slot(oldest)[0] > size
        ):
            oldest = self._drop_oldest()
        key, index, start = _key(name), number % self._entries, position % size
        self._data[start : start + len(entry)] = entry
        _SLOT.pack_into(self._slots, index * _SLOT.size, position, len(entry), _checksum(key, entry), time.time())
        self._keys[index * _KEY_BYTES : (index + 1) * _KEY_BYTES] = key
        self._state[:] = _STATE.pack(oldest, number + 1, self.complete_since)

    def expire(self, now: float) -> None:
        oldest, number, _ = _STATE.unpack(self._state)
        while oldest < number and self._slot(oldest)[3] < now - KEPT_SECONDS:
            oldest = self._drop_oldest()

    def read(self, key: bytes) -> Iterator[bytes]:
        at = -1
        while (at := self._keys.find(key, at + 1)) >= 0:
            position, length, checksum, _ = self._slot(at // _KEY_BYTES)
            start = position % len(self._data)
            if _checksum(key, entry := self._data[start : start + length]) == checksum:
                yield entry

    def _slot(self, number: int) -> tuple[int, int, int, float]:
        return _SLOT.unpack_from(self._slots, number % self._entries * _SLOT.size)

    def _drop_oldest(self) -> int:
        """Wipe it, and return the number of the next."""
        oldest, number, _ = _STATE.unpack(self._state)
        position, length, _, posted_at = self._slot(oldest)
        self._state[:] = _STATE.pack(oldest + 1, number, posted_at)
        index, start = oldest % self._entries, position % len(self._data)
        self._keys[index * _KEY_BYTES : (index + 1) * _KEY_BYTES] = bytes(_KEY_BYTES)
        self._data[start : start + length] = bytes(length)
        return int(oldest + 1)


def _key(name: str) -> bytes:
    return hashlib.blake2b(name.encode(), digest_size=_KEY_BYTES).digest()


def _checksum(key: bytes, entry: bytes) -> int:
    return zlib.crc32(entry, zlib.crc32(key))
