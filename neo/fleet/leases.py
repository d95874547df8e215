"""What the fleet keeps in the store. Each host writes its own heartbeat; only `neo fleet` writes a pool's lease."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, TypeVar
from urllib.parse import urlsplit

import msgspec

from neo.http.target import parse_target
from neo.storage import Store, StoreError
from neo.storage.layout import FLEET, key_part

Time = Annotated[datetime, msgspec.Meta(tz=True)]


class Heartbeat(msgspec.Struct, frozen=True, kw_only=True):
    pool: str
    host: str
    at: Time
    gone_at: Time
    """When the host counts as gone, unless it has written again."""
    sickness: str | None
    """What is wrong with its upstream."""
    targets: tuple[str, ...]
    """Those that its own settings allow."""
    percentage: float | None
    mirroring: bool


class Lease(msgspec.Struct, frozen=True, kw_only=True):
    since: Time
    until: Time
    hosts: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    """Empty leaves it to each host's settings, as does no `percentage`."""
    percentage: Annotated[float, msgspec.Meta(ge=0, le=100)] | None = None
    stopped: bool = False
    """It was ended by hand, which a scheduled pick must not undo."""


Note = TypeVar("Note", Heartbeat, Lease)


class DamagedNote(StoreError):
    pass


def hosts_folder(pool: str) -> str:
    return f"{FLEET}/{key_part(pool)}/hosts/"


def heartbeat_key(pool: str, host: str) -> str:
    return f"{hosts_folder(pool)}{key_part(host)}.json"


def lease_key(pool: str) -> str:
    return f"{FLEET}/{key_part(pool)}/lease.json"


def read_note(store: Store, key: str, kind: type[Note]) -> Note | None:
    data = store.get(key)
    try:
        return None if data is None else msgspec.json.decode(data, type=kind)
    except ValueError as error:
        raise DamagedNote(f"{key} in the store {store.address} is damaged: {error}") from error


def chosen_targets(allowed: Sequence[str], wanted: Sequence[str]) -> tuple[str, ...]:
    """Those of a host's own targets that a lease names; all of them if it names none."""
    return tuple(target for target in allowed if not wanted or any(_names(name, target) for name in wanted))


def _names(name: str, target: str) -> bool:
    """A name that leaves out the scheme or the port fits any."""
    try:
        named, allowed = parse_target(name), parse_target(target)
    except ValueError:
        return False
    if "://" in name:
        return named == allowed
    return named.host == allowed.host and urlsplit(f"//{name.strip()}").port in (None, allowed.port)
