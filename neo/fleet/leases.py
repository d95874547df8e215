"""Defines the fleet's stored files. Each host writes its own heartbeat; only `neo fleet` writes a pool's lease."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, TypeVar
from urllib.parse import urlsplit

import msgspec

from neo.http.target import parse_target
from neo.storage import Store, StoreError
from neo.storage.layout import FLEET, escape_key_part

Time = Annotated[datetime, msgspec.Meta(tz=True)]


class Heartbeat(msgspec.Struct, frozen=True, kw_only=True):
    pool: str
    host: str
    at: Time
    gone_at: Time
    """The host counts as gone from this time, unless it has written a newer heartbeat."""
    sickness: str | None
    """This says why the health probe of the host's upstream failed. It is None if the upstream is healthy."""
    targets: tuple[str, ...]
    """These are the targets that the host's own settings allow."""
    percentage: float | None
    mirroring: bool


class Lease(msgspec.Struct, frozen=True, kw_only=True):
    since: Time
    until: Time
    hosts: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    """If `targets` is empty or `percentage` is None, each host uses its own setting for it."""
    percentage: Annotated[float, msgspec.Meta(ge=0, le=100)] | None = None
    stopped: bool = False
    """`neo fleet stop` ended the lease. A scheduled pick must not undo that."""


FleetFile = TypeVar("FleetFile", Heartbeat, Lease)


class DamagedFleetFile(StoreError):
    pass


def hosts_folder(pool: str) -> str:
    return f"{FLEET}/{escape_key_part(pool)}/hosts/"


def heartbeat_key(pool: str, host: str) -> str:
    return f"{hosts_folder(pool)}{escape_key_part(host)}.json"


def lease_key(pool: str) -> str:
    return f"{FLEET}/{escape_key_part(pool)}/lease.json"


def last_stop_key(pool: str) -> str:
    """No pick overwrites this copy of the last stop. Its name lets whoever may write leases write it too."""
    return f"{FLEET}/{escape_key_part(pool)}/stop/lease.json"


def read_fleet_file(store: Store, key: str, kind: type[FleetFile]) -> FleetFile | None:
    data = store.get(key)
    try:
        return None if data is None else msgspec.json.decode(data, type=kind)
    except ValueError as error:
        raise DamagedFleetFile(f"{key} in the store {store.address} is damaged: {error}") from error


def chosen_targets(allowed: Sequence[str], wanted: Sequence[str]) -> tuple[str, ...]:
    """Return those of a host's own targets that a lease names, or all of them if it names none."""
    return tuple(target for target in allowed if not wanted or any(_matches_target(name, target) for name in wanted))


def _matches_target(name: str, target: str) -> bool:
    """A name without a scheme matches any scheme. If it has no port either, it matches any port."""
    try:
        named, allowed = parse_target(name), parse_target(target)
    except ValueError:
        return False
    if "://" in name:
        return named == allowed
    return named.host == allowed.host and urlsplit(f"//{name.strip()}").port in (None, allowed.port)
