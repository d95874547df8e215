"""Explains why the records of a call may be missing although the call was made. Such a call is not a finding."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from neo.batch.pairing.call_tree import time_span
from neo.batch.pairing.match_calls import UnmatchedCalls
from neo.batch.plan import PoolSide
from neo.record import Record, Side
from neo.storage import DamagedSegment, Segment, Store, read_segment
from neo.text.formatting import SIDE_NAMES


def silent_recorder_warning(calls: UnmatchedCalls, silent: Collection[PoolSide]) -> str | None:
    """A disabled recorder looks just like a pool that is not called. So the finding is kept, and gets a warning."""
    side: Side = "NEW" if calls.difference.kind == "removed" else "BASE"
    if (calls.pool, side) not in silent:
        return None
    looks = "dropped" if side == "NEW" else "added"
    return f"this pool stored no call of {SIDE_NAMES[side]}: if its recorder is off or dead, calls only look {looks}"


class UploadProgress:
    """Tracks the last id and time that each recorder has uploaded, in its last minute in the store."""

    def __init__(self, store: Store, segments: Iterable[Segment], nothing_later: Collection[PoolSide]) -> None:
        self._nothing_later = nothing_later
        self._last_ids: defaultdict[PoolSide, dict[str, str]] = defaultdict(dict)
        self._last_ends: dict[tuple[str, str], float] = {}
        pools = {pool for pool, _ in nothing_later}
        for segment in segments:
            with contextlib.suppress(DamagedSegment):  # `SegmentMerge` reports the damage.
                for record in read_segment(store, segment) if segment.pool in pools else ():
                    ids, host = self._last_ids[record.pool, record.side], (record.pool, record.host)
                    ids[record.host] = max(record.id, ids.get(record.host, ""))
                    self._last_ends[host] = max(time_span(record)[1], self._last_ends.get(host, 0))

    def may_be_behind(self, pool_side: PoolSide, records: Sequence[Record]) -> bool:
        """Returns True if a host of this pool and side has stored nothing since these records of one id were made."""
        if pool_side not in self._nothing_later:
            return False
        ended = max(time_span(record)[1] for record in records)
        hosts = self._last_ids[pool_side]
        return not hosts or any(
            last_id < records[0].id and self._last_ends[pool_side[0], host] < ended for host, last_id in hosts.items()
        )


def why_records_may_be_missing(
    lossy: Collection[PoolSide],
    damaged_keys: Iterable[str],
    uploads: UploadProgress | None,
    records: Sequence[Record],
    pool: str,
    side: Side,
) -> str | None:
    if (pool, side) in lossy:
        return f"the recorder lost records of {SIDE_NAMES[side]}"
    if any(key.startswith(f"{side}/{pool}/") for key in damaged_keys):
        return f"a segment of {SIDE_NAMES[side]} is damaged"
    if uploads and uploads.may_be_behind((pool, side), records):
        return f"the recorder's records of {SIDE_NAMES[side]} may not all have arrived yet"
    return None
