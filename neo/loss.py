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
    """The same word as in the metrics' `cause` label, such as `spool_full` or `breaker_open`."""
    count: int
    side: Side | None = None
    """The side whose records were dropped, or None for requests that were not mirrored at all."""
    by_choice: bool = False
    """The user chose the cause, as with the rate cap. The loss is shown, but does not weaken the verdict."""
