"""A host's part in the fleet: it announces itself, and learns whether it has been picked."""

import logging
import os
import ssl
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from typing import NamedTuple

import msgspec

from neo.fleet.health import find_sickness
from neo.fleet.leases import DamagedNote, Heartbeat, Lease, chosen_targets, heartbeat_key, lease_key, read_note
from neo.http.target import Target, parse_target
from neo.storage import Store, StoreError, open_store

log = logging.getLogger(__name__)

_LEASE_SECONDS = 4
# A picked host beats faster, because its loss is the one that matters.
_BEAT_SECONDS = 10
_PICKED_BEAT_SECONDS = 5
_BEATS_MISSED_WHEN_GONE = 3


class Assignment(NamedTuple):
    targets: tuple[Target, ...]
    percentage: float
    until: float
    """Unix time."""


class _Grant(NamedTuple):
    assignment: Assignment
    monotonic_until: float


class Member:
    """Works in two threads of its own, so that a sick upstream cannot delay a stop. Raises nothing."""

    def __init__(
        self,
        store_address: str,
        pool: str,
        host: str,
        *,
        upstream: Target,
        targets: Sequence[Target],
        percentage: float | None,
        health_path: str = "/",
        tls: ssl.SSLContext | None = None,
        environ: Mapping[str, str] = os.environ,
    ) -> None:
        self._open_store = partial(open_store, store_address, environ)
        self._find_sickness = partial(find_sickness, upstream, health_path, tls)
        self._pool = pool
        self._host = host
        self._targets = tuple(map(str, targets))
        self._percentage = percentage
        self._lease: Lease | None = None
        self._grant: _Grant | None = None
        self._mirroring: Assignment | None = None
        self._closed = threading.Event()
        self._beat_now = threading.Event()
        self._leaving = False
        self._failing: set[str] = set()
        self._beating = threading.Thread(target=self._keep_beating, name="fleet-beat", daemon=True)
        self._beating.start()
        threading.Thread(target=self._keep_reading, name="fleet-lease", daemon=True).start()

    def assignment(self) -> Assignment | None:
        """What to mirror now, if anything. It does no I/O, and ends with the lease even if the store is away."""
        grant = self._grant
        if grant and time.time() < grant.assignment.until and time.monotonic() < grant.monotonic_until:
            return grant.assignment
        return None

    def close(self, timeout: float = 2, *, leaving: bool = True) -> None:
        """`leaving` tells the fleet that the host is gone; turn it off if another Member takes this one's place."""
        self._leaving = leaving
        self._closed.set()
        self._beat_now.set()
        self._beating.join(timeout)

    @cached_property
    def _store(self) -> Store:
        return self._open_store()

    def _keep_reading(self) -> None:
        while not self._closed.is_set():
            self._attempt("read its lease", self._read_lease)
            if (assignment := self.assignment()) != self._mirroring:
                self._mirroring = assignment
                self._beat_now.set()
                if assignment:
                    targets = ", ".join(map(str, assignment.targets))
                    log.info("the fleet picked this host: mirroring %g%% to %s", assignment.percentage, targets)
                else:
                    log.info("this host's lease has ended: mirroring is off")
            self._closed.wait(_LEASE_SECONDS)

    def _read_lease(self) -> None:
        try:
            lease = read_note(self._store, lease_key(self._pool), Lease)
        except DamagedNote:
            self._lease = self._grant = None
            raise
        if lease != self._lease:
            self._lease = lease
            self._grant = self._granted(lease) if lease and self._host in lease.hosts else None

    def _granted(self, lease: Lease) -> _Grant | None:
        targets = tuple(map(parse_target, chosen_targets(self._targets, lease.targets)))
        percentage = self._percentage if lease.percentage is None else lease.percentage
        if not targets or percentage is None:
            log.error("the lease is ignored: it names no target of MIRROR_TARGET_HOSTNAME, or there is no percentage")
            return None
        # A clock that is slow, or is set back, cannot make the lease last longer than it was given for.
        left = lease.until - max(lease.since, datetime.now(UTC))
        return _Grant(Assignment(targets, percentage, lease.until.timestamp()), time.monotonic() + left.total_seconds())

    def _keep_beating(self) -> None:
        while not self._closed.is_set():
            started = time.monotonic()
            seconds = _PICKED_BEAT_SECONDS if self.assignment() else _BEAT_SECONDS
            self._announce(self._find_sickness(), seconds * _BEATS_MISSED_WHEN_GONE)
            self._beat_now.wait(max(1, started + seconds - time.monotonic()))
            self._beat_now.clear()
        if self._leaving:
            self._announce(None, 0)

    def _announce(self, sickness: str | None, good_for_seconds: float) -> None:
        now = datetime.now(UTC)
        heartbeat = Heartbeat(
            pool=self._pool,
            host=self._host,
            at=now,
            gone_at=now + timedelta(seconds=good_for_seconds),
            sickness=sickness,
            targets=self._targets,
            percentage=self._percentage,
            mirroring=self.assignment() is not None,
        )
        key = heartbeat_key(self._pool, self._host)
        self._attempt("announce itself", lambda: self._store.put(key, msgspec.json.encode(heartbeat)))

    def _attempt(self, task: str, action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:  # The thread must live to try again.
            if task not in self._failing:
                log.warning("this host cannot %s: %s", task, error, exc_info=not isinstance(error, StoreError))
            self._failing.add(task)
        else:
            self._failing.discard(task)
