"""Converts a file of requests and replies to records of one side, paired with the recordings already in the store."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path

from neo.errors import NeoError
from neo.http.tag import copy_tag
from neo.importing.pairing import MatchKeys, match_keys, pair_requests
from neo.masking import Learner
from neo.mirror_id import new_id
from neo.record import FORMAT, Record, Side
from neo.sources.exchange import Exchange
from neo.sources.skipped import Skipped
from neo.storage import Store, list_segments, read_segment

# Every kind of recording has this host, so that it pairs with the HAR files that earlier versions imported.
_HOST = "har"


def records_from_recording(
    path: Path,
    read: Callable[[Path, Skipped], Iterable[Exchange]],
    store: Store,
    side: Side,
    pool: str,
    learner: Learner,
    skipped: Skipped,
) -> Iterator[Record]:
    """Yield masked records. The file is read several times, so that a large capture is never held in memory."""

    def records(left_out: Skipped) -> Iterator[Record]:
        return _unmasked_records(read(path, left_out), side, pool, left_out)

    times = {record.started_at for record in records(skipped)}
    if not times:
        raise NeoError("; ".join([f"{path} holds no HTTP request with a reply", *skipped.format_lines()]))
    learner.learn(records(Skipped()))
    paired: dict[int, str] = {}
    if unpaired := _unpaired_records(store, side, pool, times):
        masked = (learner.finish(learner.study(each, imported=True, remember=False)) for each in records(Skipped()))
        paired = pair_requests(list(map(match_keys, masked)), unpaired)
    for record in _unmasked_records(read(path, Skipped()), side, pool, Skipped(), paired):
        yield learner.finish(learner.study(record, imported=True))


def _unmasked_records(
    exchanges: Iterable[Exchange], side: Side, pool: str, skipped: Skipped, paired: dict[int, str] | None = None
) -> Iterator[Record]:
    index = millisecond = 0
    for exchange in exchanges:
        if not (exchange.response or exchange.error):
            skipped.add(exchange.place, "the file did not save its reply")
            continue
        # Ids must increase strictly: only their order tells which occurrence of a request a stored record is.
        millisecond = max(millisecond + 1, round(exchange.started_at.timestamp() * 1000))
        entropy = hashlib.sha256(f"{pool} {side} {index} {exchange.started_at}".encode()).digest()
        mirror_id = (paired or {}).get(index) or new_id((millisecond + 0.5) / 1000, entropy=entropy)
        index += 1
        yield Record(
            format=FORMAT,
            id=mirror_id,
            side=side,
            pool=pool,
            host=_HOST,
            started_at=exchange.started_at,
            duration_ms=exchange.duration_ms,
            request=exchange.request,
            response=exchange.response,
            error=exchange.error,
            exchange=copy_tag(mirror_id, side, pool).parent,
        )


def _unpaired_records(store: Store, side: Side, pool: str, times: set[datetime]) -> dict[str, MatchKeys]:
    """Return the stored records of recordings that are still free to pair with this side, by their ids."""
    others: dict[str, MatchKeys] = {}
    taken: set[str] = set()
    for segment in list_segments(store):
        for record in read_segment(store, segment) if segment.pool == pool else ():
            if record.host != _HOST:
                continue
            if record.side != side:
                others[record.id] = match_keys(record)
            elif record.started_at not in times:  # The same file may reuse its ids, so a second import counts once.
                taken.add(record.id)
    return {mirror_id: keys for mirror_id, keys in others.items() if mirror_id not in taken}
