"""A HAR file as records of one side, paired with the HAR files that the store already holds."""

import hashlib
from collections import defaultdict, deque
from datetime import datetime
from pathlib import Path
from urllib.parse import parse_qsl

from neo.errors import NeoError
from neo.http.urls import split_url
from neo.mask_token import with_kinds
from neo.masking import Masker
from neo.mirror_id import new_id
from neo.record import FORMAT, Record, Request, Side
from neo.sources.har import HarEntry, read_har
from neo.sources.skipped import Skipped
from neo.storage import Store, list_segments, read_segment

_HOST = "har"

_Identity = tuple[str, str, tuple[tuple[str, str], ...]]


def records_from_har(path: Path, store: Store, side: Side, pool: str, masker: Masker, skipped: Skipped) -> list[Record]:
    """Masked records. The nth entry with a method, path and query takes the id of the nth such one of another side."""
    entries = read_har(path, skipped)
    if not entries:
        raise NeoError("; ".join([f"{path} holds no HTTP request that can be read", *skipped.lines()]))
    partners = _partners(store, side, pool, {entry.started_at for entry in entries})
    records = []
    millisecond = 0
    for number, entry in enumerate(entries):
        # Ids rise strictly, because their order is all that says which occurrence a stored record was.
        millisecond = max(millisecond + 1, round(entry.started_at.timestamp() * 1000))
        entropy = hashlib.sha256(f"{pool} {side} {number} {entry.started_at}".encode()).digest()
        record = masker.mask(_record(entry, new_id((millisecond + 0.5) / 1000, entropy=entropy), side, pool))
        if waiting := partners.get(_identity(record.request)):
            record = masker.mask(_record(entry, waiting.popleft(), side, pool))
        records.append(record)
    return records


def _partners(store: Store, side: Side, pool: str, times: set[datetime]) -> dict[_Identity, deque[str]]:
    identities: dict[str, _Identity] = {}
    taken: set[str] = set()
    for segment in list_segments(store):
        for record in read_segment(store, segment) if segment.pool == pool else ():
            if record.host != _HOST:
                continue
            if record.side != side:
                identities[record.id] = _identity(record.request)
            elif record.started_at not in times:  # An id is free again for the same file, so a repeat counts once.
                taken.add(record.id)
    partners: defaultdict[_Identity, deque[str]] = defaultdict(deque)
    for mirror_id in sorted(identities.keys() - taken):
        partners[identities[mirror_id]].append(mirror_id)
    return partners


def _identity(masked: Request) -> _Identity:
    """Tokens differ from id to id, so masked values match by their kind."""
    url = split_url(with_kinds(masked.url))
    return masked.method, url.path, tuple(sorted(parse_qsl(url.query, keep_blank_values=True)))


def _record(entry: HarEntry, mirror_id: str, side: Side, pool: str) -> Record:
    return Record(
        format=FORMAT,
        id=mirror_id,
        side=side,
        pool=pool,
        host=_HOST,
        started_at=entry.started_at,
        duration_ms=entry.duration_ms,
        request=entry.request,
        response=entry.response,
        error=None if entry.response else "the HAR file has no response to this request",
        exchange=hashlib.sha256(f"{mirror_id} {side} {pool}".encode()).hexdigest()[:16],
    )
