"""A loss: a count of copies not sent or records not stored, kept in the store so that no gap is silent."""

from datetime import datetime

import msgspec

from neo.record import Side

SPOOL_DROP_CAUSES = ("spool_full", "disk_error", "disk_slow", "record_too_large", "store_refused", "spool_damaged")


class Loss(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    minute: datetime
    pool: str
    host: str
    cause: str
    """As in the metrics' `cause` label, such as `spool_full` or `breaker_open`."""
    count: int
    side: Side | None = None
    """The side whose records were dropped, or None for requests that were not mirrored at all."""
    by_choice: bool = False
    """A limit that the user set, such as the rate cap. It is shown, but does not weaken the verdict."""
