"""Counts what a spool did with its records, and holds the losses that it has not written yet."""

import socket
import threading
from collections import Counter
from collections.abc import Iterable
from datetime import datetime

import msgspec

from neo.loss import Loss
from neo.record import Side
from neo.storage.losses import merge_losses

_MERGE_LOSSES_EVERY = 1000


class SpoolCounts(msgspec.Struct, frozen=True):
    spooled: int
    """This many records were written durably to disk."""
    stored: int
    """This many of the spool's own records were uploaded."""
    taken_over: int
    """This many records that other processes left were uploaded."""
    dropped: dict[str, int]
    """This counts dropped records by cause. Each is also reported to the store as a loss."""
    waiting_bytes: int
    """This many bytes are on disk for this store, from all processes."""
    store_error: str | None
    """This says why the last upload failed. It is None again after an upload succeeds."""


class SpoolCounters:
    """All threads of a spool share these counters."""

    def __init__(self) -> None:
        self.spooled = 0
        self.stored = 0
        self.taken_over = 0
        self.store_error: str | None = None
        self._dropped: Counter[str] = Counter()
        self._losses: list[Loss] = []
        self._additions = 0
        self._lock = threading.Lock()

    def count_dropped(
        self, cause: str, side: Side | None, pool: str, minute: datetime, host: str = "", count: int = 1
    ) -> None:
        with self._lock:
            self._dropped[cause] += count
        host = host or socket.gethostname()
        self.add_losses([Loss(minute=minute, pool=pool, host=host, cause=cause, count=count, side=side)])

    def add_losses(self, losses: Iterable[Loss]) -> None:
        with self._lock:
            self._losses.extend(losses)
            self._additions += 1
            if self._additions % _MERGE_LOSSES_EVERY == 0:
                self._losses = merge_losses(self._losses)

    def take_losses(self) -> list[Loss]:
        with self._lock:
            losses, self._losses = self._losses, []
        return merge_losses(losses)

    def snapshot(self, waiting_bytes: int) -> SpoolCounts:
        with self._lock:
            return SpoolCounts(
                self.spooled, self.stored, self.taken_over, dict(self._dropped), waiting_bytes, self.store_error
            )
