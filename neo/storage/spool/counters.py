"""What a spool has done with its records, and the losses that it has yet to pass on."""

import socket
import threading
from collections import Counter
from collections.abc import Iterable
from datetime import datetime

import msgspec

from neo.loss import Loss
from neo.record import Side
from neo.storage.losses import summed

DROP_CAUSES = ("spool_full", "disk_error", "disk_slow", "record_too_large", "store_refused", "spool_damaged")
_MOST_UNSUMMED = 1000


class SpoolCounts(msgspec.Struct, frozen=True):
    spooled: int
    """Records made durable."""
    stored: int
    """Records of this spool that it uploaded."""
    taken_over: int
    """Records that it uploaded for other processes."""
    dropped: dict[str, int]
    """Records by cause. Each is also reported to the store as a loss."""
    waiting_bytes: int
    """On disk for this store, from all processes."""
    store_error: str | None
    """Why the last upload failed, until one succeeds."""


class Tally:
    """Shared by a spool's threads."""

    def __init__(self) -> None:
        self.spooled = 0
        self.stored = 0
        self.taken_over = 0
        self.store_error: str | None = None
        self._dropped: Counter[str] = Counter()
        self._losses: list[Loss] = []
        self._added = 0
        self._lock = threading.Lock()

    def drop(self, cause: str, side: Side | None, pool: str, minute: datetime, host: str = "", count: int = 1) -> None:
        with self._lock:
            self._dropped[cause] += count
        host = host or socket.gethostname()
        self.add_losses([Loss(minute=minute, pool=pool, host=host, cause=cause, count=count, side=side)])

    def add_losses(self, losses: Iterable[Loss]) -> None:
        with self._lock:
            self._losses.extend(losses)
            self._added += 1
            if self._added % _MOST_UNSUMMED == 0:
                self._losses = summed(self._losses)

    def take_losses(self) -> list[Loss]:
        with self._lock:
            losses, self._losses = self._losses, []
        return summed(losses)

    def counts(self, waiting_bytes: int) -> SpoolCounts:
        with self._lock:
            return SpoolCounts(
                self.spooled, self.stored, self.taken_over, dict(self._dropped), waiting_bytes, self.store_error
            )
