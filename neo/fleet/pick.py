"""Writing a pool's lease: the pick and the stop."""

import contextlib
import random
from datetime import datetime, timedelta

import msgspec

from neo.fleet.leases import Lease, chosen_targets, heartbeat_key, lease_key
from neo.fleet.status import HostStatus, PoolStatus
from neo.storage import Store, StoreError

_FORGOTTEN_AFTER = timedelta(days=1)


class Wish(msgspec.Struct, frozen=True, kw_only=True):
    count: int
    targets: tuple[str, ...] = ()
    percentage: float | None = None
    rotate: bool = False
    """Prefer the hosts that are not picked now, rather than those that are."""


class Pick(msgspec.Struct, frozen=True):
    hosts: list[str]
    passed_over: dict[str, str]
    """Each host that could not be picked, with the reason."""


def choose(status: PoolStatus, wish: Wish) -> Pick:
    reasons = {host.host: _unfit(host, wish) for host in status.hosts}
    fit = [host for host in status.hosts if reasons[host.host] is None]
    random.shuffle(fit)
    fit.sort(key=lambda host: host.picked == wish.rotate)
    return Pick(sorted(host.host for host in fit[: wish.count]), {host: why for host, why in reasons.items() if why})


def pick(store: Store, status: PoolStatus, wish: Wish, now: datetime, until: datetime) -> Pick:
    """Replaces the pool's lease, unless no host is fit: then a mistyped target must not end a good one."""
    picked = choose(status, wish)
    if picked.hosts:
        lease = Lease(
            since=now, until=until, hosts=tuple(picked.hosts), targets=wish.targets, percentage=wish.percentage
        )
        store.put(lease_key(status.pool), msgspec.json.encode(lease))
    long_gone = [host.host for host in status.hosts if host.heartbeat.gone_at < now - _FORGOTTEN_AFTER]
    with contextlib.suppress(StoreError):  # Keys that may not delete can still pick.
        store.delete(heartbeat_key(status.pool, host) for host in long_gone)
    return picked


def stop(store: Store, pool: str, now: datetime) -> None:
    store.put(lease_key(pool), msgspec.json.encode(Lease(since=now, until=now, stopped=True)))


def _unfit(host: HostStatus, wish: Wish) -> str | None:
    if host.health == "gone":
        return "it has left"
    if host.health == "sick":
        return f"its upstream is sick: {host.heartbeat.sickness}"
    if not chosen_targets(host.heartbeat.targets, wish.targets):
        return f"its MIRROR_TARGET_HOSTNAME allows only {', '.join(host.heartbeat.targets) or 'no target'}"
    if wish.percentage is None and host.heartbeat.percentage is None:
        return "it has no MIRROR_PERCENTAGE, so give --percentage"
    return None
