"""Reads and writes loss counts. They are stored as JSON arrays, keyed by pool and minute as segments are."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from neo.loss import Loss
from neo.storage.layout import LOSSES, list_by_minute, minute_key
from neo.storage.store import PARALLEL_REQUESTS, Store, StoredObject


def merge_losses(losses: Iterable[Loss]) -> list[Loss]:
    """Add up the losses of one minute that differ only in their count."""
    counts: Counter[Loss] = Counter()
    for loss in losses:
        minute = loss.minute.astimezone(UTC).replace(second=0, microsecond=0)
        counts[replace(loss, minute=minute, count=0)] += loss.count
    return [replace(kind, count=count) for kind, count in counts.items() if count]


def write_losses(store: Store, losses: Iterable[Loss], name: str | None = None) -> None:
    """Store the losses. Writing them again under the same `name` does not count them twice."""
    for key, content in encode_loss_files(losses, name or f"{secrets.token_hex(8)}-0").items():
        store.put(key, content)


def encode_loss_files(losses: Iterable[Loss], name: str) -> dict[str, bytes]:
    files: defaultdict[str, list[Loss]] = defaultdict(list)
    for loss in merge_losses(losses):
        files[minute_key(LOSSES, loss.pool, loss.minute, name)].append(loss)
    return {key: msgspec.json.encode(content) for key, content in files.items()}


def read_losses(store: Store, since: datetime | None = None, until: datetime | None = None) -> list[Loss]:
    """Read the losses of the minutes that overlap the window. A file that cannot be read counts as one loss."""

    def read(listed: tuple[StoredObject, str, datetime]) -> list[Loss]:
        stored, pool, minute = listed
        try:
            return msgspec.json.decode(store.get(stored.key) or b"", type=list[Loss])
        except ValueError:
            return [Loss(minute=minute, pool=pool, host="", cause="loss_file_damaged", count=1)]

    with ThreadPoolExecutor(PARALLEL_REQUESTS) as threads:
        files = threads.map(read, list_by_minute(store, LOSSES, since, until))
        return merge_losses(loss for file in files for loss in file)
