"""The fleet lease, which says whether this host may mirror now.

The first worker's masking process reads it from the store and publishes it in shared memory for all workers.
"""

import contextlib
import time

import msgspec

from neo.http.target import Target
from neo.mirroring.shared_memory import SharedMemory


class SharedLease(msgspec.Struct, frozen=True):
    targets: list[str]
    percentage: float
    expires_at: float
    """By the monotonic clock. The masking process keeps extending it, so the lease ends if that process stops."""


def publish_lease(shared: SharedMemory, lease: SharedLease | None) -> None:
    shared.lease = msgspec.json.encode(lease)


class LeaseReader:
    def __init__(self, shared: SharedMemory) -> None:
        self._shared = shared
        self._lease: SharedLease | None = None

    def targets_and_percentage(self, allowed: tuple[Target, ...]) -> tuple[tuple[Target, ...], float]:
        """There are no targets unless the host holds a valid lease. Only `allowed` targets are ever returned."""
        with contextlib.suppress(msgspec.DecodeError):  # The lease is being written, or was never written.
            self._lease = msgspec.json.decode(self._shared.lease, type=SharedLease | None)
        if self._lease is None or time.monotonic() >= self._lease.expires_at:
            return (), 0
        return tuple(target for target in allowed if str(target) in self._lease.targets), self._lease.percentage
