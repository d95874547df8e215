"""Counts of copies not sent, records not stored and requests not mirrored. With them in the store, no gap is silent."""

from datetime import datetime
from typing import Literal

import msgspec

from neo.record import Request, Side

SPOOL_DROP_CAUSES = ("spool_full", "disk_error", "disk_slow", "record_too_large", "store_refused", "spool_damaged")

Outcome = Literal["method", "unsampled", "excluded", "picked", "dropped"]
"""The first of these that holds: its method is not mirrored, it was not sampled, it may not be copied, or it may.
A picked request whose copy was not sent is counted a second time, as `dropped`."""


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


class RequestCount(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How many of an entry's requests with one method met one outcome. It shows what a verdict does not cover."""

    minute: datetime
    pool: str
    method: str
    outcome: Outcome
    count: int
    path: str = ""
    """For `dropped`, the masked path of one request that stands for all of its route."""


class DroppedCopies(msgspec.Struct, frozen=True):
    """A count on its way to the masking process, which takes its `path` from the request."""

    count: RequestCount
    request: Request
    """It is not masked. Its headers may tell that a part of its path is a secret."""
