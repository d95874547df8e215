"""What a worker and its writer say to each other, in frames over two pipes."""

from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from neo.masking import MaskKey
from neo.rules.mask import MaskRules

if TYPE_CHECKING:
    from neo.http.target import Target

STORE_VARIABLES = ("AWS_", "MIRROR_COLLECTOR_TOKEN", "MIRROR_CA_FILE")


class Kind(IntEnum):
    ORDERS = 1
    RECORD = 2
    LOSS = 3
    STOP = 4
    REPORT = 5


class Membership(NamedTuple):
    pool: str
    host: str
    upstream: "Target"
    upstream_ca: Path | None
    health_path: str
    targets: tuple["Target", ...]
    percentage: float


class Destination(NamedTuple):
    store: str
    spool_folder: Path
    spool_limit: int
    environ: dict[str, str]
    """The variables that a store reads."""


class Orders(NamedTuple):
    key: MaskKey
    mask_rules: MaskRules
    destination: Destination
    membership: Membership | None


class Report(msgspec.Struct, frozen=True):
    settled: int = 0
    """Records that this writer has made durable, or dropped and counted."""
    store_checked: bool = False
    store_fault: str | None = None
    """The store is set wrongly, so waiting will not help."""
    store_error: str | None = None
    waiting_bytes: int = 0


class Lease(msgspec.Struct, frozen=True):
    targets: list[str]
    percentage: float
    good_until: float
    """By the monotonic clock. The writer keeps moving it, so a lease also ends with a writer that has stopped."""


def frame(kind: Kind, payload: bytes = b"") -> bytes:
    return b"%c%b%b" % (kind, len(payload).to_bytes(4), payload)


def take_frames(buffer: bytearray) -> Iterator[tuple[Kind, bytearray]]:
    while len(buffer) >= 5 and len(buffer) >= (end := 5 + int.from_bytes(buffer[1:5])):
        kind, payload = Kind(buffer[0]), buffer[5:end]
        del buffer[:end]
        yield kind, payload
