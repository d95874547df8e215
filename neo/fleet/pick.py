"""Writes a pool's lease, for `neo fleet pick` and `neo fleet stop`.

A store has no locks, so a pick that began before a stop can write its lease after it. Therefore a stop also leaves a
copy of itself. A pick reads that copy before the pool's status and again after its own write, and yields if it changed.
"""

import contextlib
import random
from datetime import datetime, timedelta

import msgspec

from neo.fleet.leases import Lease, chosen_targets, heartbeat_key, last_stop_key, lease_key
from neo.fleet.status import HostStatus, PoolStatus
from neo.storage import Store, StoreError

_HEARTBEAT_RETENTION = timedelta(days=1)


class PickRequest(msgspec.Struct, frozen=True, kw_only=True):
    count: int
    targets: tuple[str, ...] = ()
    percentage: float | None = None
    rotate: bool = False
    """With `rotate`, hosts that are not picked now come first. Without it, those that are picked come first."""


class PickResult(msgspec.Struct, frozen=True):
    hosts: list[str]
    skipped: dict[str, str]
    """This maps each host that could not be picked to the reason."""


class StoppedMeanwhile(Exception):
    """A stop came during the pick, and stands."""


def read_last_stop(store: Store, pool: str) -> bytes | None:
    return store.get(last_stop_key(pool))


def choose_hosts(status: PoolStatus, request: PickRequest) -> PickResult:
    reasons = {host.host: _skip_reason(host, request) for host in status.hosts}
    eligible = [host for host in status.hosts if reasons[host.host] is None]
    random.shuffle(eligible)
    eligible.sort(key=lambda host: host.picked == request.rotate)
    skipped = {host: reason for host, reason in reasons.items() if reason}
    return PickResult(sorted(host.host for host in eligible[: request.count]), skipped)


def pick(
    store: Store, status: PoolStatus, request: PickRequest, now: datetime, until: datetime, last_stop: bytes | None
) -> PickResult:
    """Replace the pool's lease. If no host is eligible, keep it, so that a mistyped target cannot end a good lease.

    `last_stop` must have been read before `status`.
    """
    picked = choose_hosts(status, request)
    if picked.hosts:
        lease = Lease(
            since=now, until=until, hosts=tuple(picked.hosts), targets=request.targets, percentage=request.percentage
        )
        store.put(lease_key(status.pool), msgspec.json.encode(lease))
        if (stopped := read_last_stop(store, status.pool)) and stopped != last_stop:
            store.put(lease_key(status.pool), stopped)
            raise StoppedMeanwhile
    long_gone = [host.host for host in status.hosts if host.heartbeat.gone_at < now - _HEARTBEAT_RETENTION]
    with contextlib.suppress(StoreError):  # Picking also works with credentials that may not delete.
        store.delete(heartbeat_key(status.pool, host) for host in long_gone)
    return picked


def stop(store: Store, pool: str, now: datetime) -> None:
    stopped = msgspec.json.encode(Lease(since=now, until=now, stopped=True))
    store.put(lease_key(pool), stopped)  # A pick that starts after the copy is written finds the pool stopped.
    with contextlib.suppress(StoreError):  # A policy that allows only the lease itself must still stop the pool.
        store.put(last_stop_key(pool), stopped)
    store.put(lease_key(pool), stopped)  # A pick that ended before the copy was written may have replaced the first.


def _skip_reason(host: HostStatus, request: PickRequest) -> str | None:
    if host.health == "gone":
        return "it has left"
    if host.health == "sick":
        return f"its upstream is sick: {host.heartbeat.sickness}"
    if not chosen_targets(host.heartbeat.targets, request.targets):
        return f"its MIRROR_TARGET_HOSTNAME allows only {', '.join(host.heartbeat.targets) or 'no target'}"
    if request.percentage is None and host.heartbeat.percentage is None:
        return "it has no MIRROR_PERCENTAGE, so give --percentage"
    return None
