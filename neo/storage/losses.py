"""Reads and writes loss counts. They are stored as JSON arrays, keyed by pool and minute as segments are."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from neo.loss import Loss
from neo.storage.json_files import read_json_files
from neo.storage.layout import LOSSES, list_by_minute, minute_key
from neo.storage.store import Store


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
    if_damaged = {
        stored.key: Loss(minute=minute, pool=pool, host="", cause="loss_file_damaged", count=1)
        for stored, pool, minute in list_by_minute(store, LOSSES, since, until)
    }
    files = read_json_files(store, if_damaged, list[Loss])
    return merge_losses(loss for key, losses in files for loss in ([if_damaged[key]] if losses is None else losses))
