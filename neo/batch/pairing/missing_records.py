"""Why a recorder's records of a call may be missing though the call was made. Such a call was not dropped."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime

from neo.batch.pairing.call_tree import SIDE_NAMES, span_of
from neo.batch.pairing.match_calls import Surplus
from neo.loss import Loss
from neo.record import SIDES, Record, Side
from neo.storage import DamagedSegment, Segment, Store, read_segment

Source = tuple[str, Side]
"""A pool and a side."""


def lossy_sources(losses: Iterable[Loss]) -> frozenset[Source]:
    return frozenset((loss.pool, loss.side) for loss in losses if loss.side and not loss.by_choice)


def silent_sources(pools: Iterable[str], last: Mapping[Source, datetime], minute: datetime) -> frozenset[Source]:
    sources = ((pool, side) for pool in pools for side in SIDES)
    return frozenset(source for source in sources if source not in last or last[source] < minute)


def warning_of(surplus: Surplus, silent: Collection[Source]) -> str | None:
    """A recorder that is off looks just like a pool that is not called. So the finding stands, with a warning."""
    side: Side = "NEW" if surplus.difference.kind == "removed" else "BASE"
    if (surplus.pool, side) not in silent:
        return None
    looks = "dropped" if side == "NEW" else "added"
    return f"this pool stored no call of {SIDE_NAMES[side]}: if its recorder is off or dead, calls only look {looks}"


class Arrivals:
    """How far each recorder's uploads have come, in the last minute that the store holds of it."""

    def __init__(self, store: Store, segments: Iterable[Segment], latest: Collection[Source]) -> None:
        self._latest = latest
        self._last_ids: defaultdict[Source, dict[str, str]] = defaultdict(dict)
        self._last_ends: dict[tuple[str, str], float] = {}
        pools = {pool for pool, _ in latest}
        for segment in segments:
            with contextlib.suppress(DamagedSegment):  # The merge names it.
                for record in read_segment(store, segment) if segment.pool in pools else ():
                    ids, host = self._last_ids[record.pool, record.side], (record.pool, record.host)
                    ids[record.host] = max(record.id, ids.get(record.host, ""))
                    self._last_ends[host] = max(span_of(record)[1], self._last_ends.get(host, 0))

    def may_lack(self, source: Source, records: Sequence[Record]) -> bool:
        """Whether some host of the source has stored nothing since these records of one id were made."""
        if source not in self._latest:
            return False
        ended = max(span_of(record)[1] for record in records)
        hosts = self._last_ids[source]
        return not hosts or any(
            last_id < records[0].id and self._last_ends[source[0], host] < ended for host, last_id in hosts.items()
        )


def doubt_of(
    lossy: Collection[Source],
    damaged_keys: Iterable[str],
    arrivals: Arrivals | None,
    records: Sequence[Record],
    pool: str,
    side: Side,
) -> str | None:
    if (pool, side) in lossy:
        return f"the recorder lost records of {SIDE_NAMES[side]}"
    if any(key.startswith(f"{side}/{pool}/") for key in damaged_keys):
        return f"a segment of {SIDE_NAMES[side]} is damaged"
    if arrivals and arrivals.may_lack((pool, side), records):
        return f"the recorder's records of {SIDE_NAMES[side]} may not all have arrived yet"
    return None
