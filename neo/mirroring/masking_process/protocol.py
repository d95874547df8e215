"""The messages between a worker and its masking process. They travel in frames over two pipes."""

from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import msgspec

from neo.http.target import Target
from neo.rules.mask import MaskRules
from neo.secret import MaskKey

STORE_VARIABLES = ("AWS_", "MIRROR_COLLECTOR_TOKEN", "MIRROR_CA_FILE")


class FrameKind(IntEnum):
    CONFIG = 1
    RECORD = 2
    LOSS = 3
    STOP = 4
    STATUS = 5
    REQUEST_COUNTS = 6
    DROPPED_COPIES = 7
    SANDBOX_RUN = 8


class FleetConfig(NamedTuple):
    pool: str
    host: str
    upstream: Target
    upstream_ca: Path | None
    health_path: str
    targets: tuple[Target, ...]
    percentage: float


class StoreConfig(NamedTuple):
    address: str
    spool_folder: Path
    spool_limit: int
    environ: dict[str, str]
    """The variables that a store reads."""


class MaskingConfig(NamedTuple):
    key: MaskKey
    mask_rules: MaskRules
    store: StoreConfig
    fleet: FleetConfig | None


class Status(msgspec.Struct, frozen=True):
    finished: int = 0
    """The number of records from the worker that this process has spooled, or dropped and counted."""
    counts_taken: int = 0
    """The number of frames with losses or request counts that this process has given to its spool."""
    store_checked: bool = False
    store_setting_error: str | None = None
    """The store is set wrongly, so a retry will not help."""
    store_error: str | None = None
    waiting_bytes: int = 0


def frame(kind: FrameKind, payload: bytes = b"") -> bytes:
    return b"%c%b%b" % (kind, len(payload).to_bytes(4), payload)


def take_frames(buffer: bytearray) -> Iterator[tuple[FrameKind, bytearray]]:
    while len(buffer) >= 5 and len(buffer) >= (end := 5 + int.from_bytes(buffer[1:5])):
        kind, payload = FrameKind(buffer[0]), buffer[5:end]
        del buffer[:end]
        yield kind, payload
