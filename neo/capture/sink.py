"""Where the capture core puts records, and how it counts the copies and records that it loses."""

from typing import Protocol

from neo.capture import metrics
from neo.capture.metrics import Counters
from neo.record import Record, Side


class RecordSink(Protocol):
    """Takes unmasked records, and must mask them before they are stored. No method may block."""

    @property
    def is_behind(self) -> bool:
        """Whether so many records are waiting that no further request should be mirrored."""

    def put(self, record: Record) -> None: ...

    def put_loss(self, cause: str, side: Side | None, count: int = 1) -> None:
        """Store a count of lost records of one side or, with no side, of copies that were not sent."""


def count_dropped_copies(sink: RecordSink, counters: Counters, cause: str, count: int = 1) -> None:
    """Count them in the metrics, and in the store so that the report shows them."""
    counters.add(metrics.COPIES_DROPPED, cause, count)
    sink.put_loss(cause, None, count)


def count_dropped_records(sink: RecordSink, counters: Counters, cause: str, side: Side, count: int = 1) -> None:
    counters.add(metrics.RECORDS_DROPPED, cause, count)
    sink.put_loss(cause, side, count)
