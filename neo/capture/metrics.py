"""The proxy's numbers, in memory that all of its processes share. No label ever holds captured text."""

import contextlib
import fcntl
import mmap
import os
import tempfile
from collections.abc import Iterator
from typing import NamedTuple, get_args

from neo.record import Failure
from neo.storage import DROP_CAUSES


class Metric(NamedTuple):
    name: str
    meaning: str
    causes: tuple[str, ...] = ("",)


PASSED_CAUSES = ("off", "untagged", "forged_tag", "method", "filter", "unsampled", "addon_error", "worker_died")
CHOSEN_CAUSES = ("upgrade", "event_stream", "one_time_credential", "too_large", "rate_cap")
"""What the design or the user's rules leave out. These do not weaken a verdict."""
_FAULTS = ("addon_error", "worker_died", "shutdown")
_UNSENT_CAUSES = (
    *CHOSEN_CAUSES,
    "in_flight_cap",
    "memory_cap",
    "masking_behind",
    "breaker_open",
    "upload_cut",
    *_FAULTS,
)
AFTER_SPOOL_CAUSES = ("store_refused", "spool_damaged")
RECORD_CAUSES = (
    *("not_copied", "event_stream", "no_sockets", "queue_full", "writer_died", *_FAULTS),
    *DROP_CAUSES,
)

SEEN = Metric("requests_seen_total", "Requests: passed + recorded + sampled.")
PASSED = Metric("requests_passed_total", "Requests that were only passed on.", PASSED_CAUSES)
RECORDED = Metric("requests_recorded_total", "Requests that came with a tag and were recorded.")
SAMPLED = Metric("requests_sampled_total", "Requests picked for mirroring: copies sent + copies dropped.")
SENT = Metric("copies_sent_total", "Copies sent to N+1.")
UNSENT = Metric("copies_dropped_total", "Sampled requests of which no copy was sent.", _UNSENT_CAUSES)
FAILED = Metric("copies_failed_total", "Copies to which N+1 gave no whole reply.", get_args(Failure))
CONTROLS_SENT = Metric("controls_sent_total", "Copies sent to a control.")
CONTROLS_UNSENT = Metric("controls_dropped_total", "Copies not sent to a control.", ("in_flight_cap", "breaker_open"))
CAPTURED = Metric("records_captured_total", "Records begun: spooled + dropped + those under way.")
SPOOLED = Metric("records_spooled_total", "Records masked and safe on disk.")
STORED = Metric("records_stored_total", "Records in the store, with those that an earlier run left in the spool.")
DROPPED = Metric("records_dropped_total", "Records that will not reach the store.", RECORD_CAUSES)
UPSTREAM_FAILURES = Metric("upstream_failures_total", "Requests to which the application gave no whole reply.")
REFUSED = Metric("requests_refused_total", "Requests that the proxy refused as malformed.")
ADDON_ERRORS = Metric("addon_errors_total", "Bugs in Neo that were caught; the request went on.")
WORKER_RESTARTS = Metric("worker_restarts_total", "Workers replaced.")
WRITER_RESTARTS = Metric("writer_restarts_total", "Masking processes replaced.")
IN_FLIGHT = Metric("copies_in_flight", "Copies that wait for their reply.")
SUMMED = (
    *(SEEN, PASSED, RECORDED, SAMPLED, REFUSED, SENT, UNSENT, FAILED, CONTROLS_SENT, CONTROLS_UNSENT),
    *(CAPTURED, SPOOLED, STORED, DROPPED, UPSTREAM_FAILURES, ADDON_ERRORS, WORKER_RESTARTS, WRITER_RESTARTS, IN_FLIGHT),
)

# Not served as they are: what the processes tell each other.
HANDED_OVER = Metric("handed_over", "Records that have left the worker for its writer.")
HEARTBEAT = Metric("heartbeat", "When the worker's loop last ran, by the monotonic clock.")
NEXT_COPY_AT = Metric("next_copy_at", "The rate cap's state, in the first row for all workers.")

_CELLS = [(metric.name, cause) for metric in (*SUMMED, HANDED_OVER, HEARTBEAT, NEXT_COPY_AT) for cause in metric.causes]
_PLACES = {cell: place for place, cell in enumerate(_CELLS)}
_ROW_BYTES = 8 * len(_CELLS)
_LEASE_BYTES = 64 * 1024


class Row:
    """The numbers of one process. They outlive it, so totals never fall."""

    def __init__(self, memory: memoryview) -> None:
        self._cells = memory.cast("d")

    def add(self, metric: Metric, cause: str = "", count: float = 1) -> None:
        self._cells[_PLACES[metric.name, cause]] += count

    def set(self, metric: Metric, value: float) -> None:
        self._cells[_PLACES[metric.name, ""]] = value

    def get(self, metric: Metric, cause: str = "") -> float:
        return self._cells[_PLACES[metric.name, cause]]

    def total(self, metric: Metric) -> float:
        return sum(self.get(metric, cause) for cause in metric.causes)


class Board:
    """A row for each worker and for each writer, and the fleet's lease."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        memory = memoryview(mmap.mmap(descriptor, 0))
        self._lease = memory[:_LEASE_BYTES]
        self.rows = [Row(memory[at : at + _ROW_BYTES]) for at in range(_LEASE_BYTES, len(memory), _ROW_BYTES)]

    @classmethod
    def for_workers(cls, workers: int) -> "Board":
        if hasattr(os, "memfd_create"):  # Needs no disk that can be written.
            descriptor = os.memfd_create("neo-metrics")
        else:
            with tempfile.TemporaryFile() as file:
                descriptor = os.dup(file.fileno())
        os.ftruncate(descriptor, _LEASE_BYTES + 2 * workers * _ROW_BYTES)
        return cls(descriptor)

    def worker_row(self, worker: int) -> Row:
        return self.rows[2 * worker]

    @contextlib.contextmanager
    def writer_row(self, worker: int) -> Iterator[Row]:
        """Locked, because the writer of a dead worker may still be finishing beside its successor."""
        fcntl.lockf(self.descriptor, fcntl.LOCK_EX, 1, worker)
        try:
            yield self.rows[2 * worker + 1]
        finally:
            fcntl.lockf(self.descriptor, fcntl.LOCK_UN, 1, worker)

    def sum(self, metric: Metric, cause: str = "") -> float:
        return sum(row.get(metric, cause) for row in self.rows)

    @property
    def lease(self) -> bytes:
        return bytes(self._lease[4 : 4 + int.from_bytes(self._lease[:4])])

    @lease.setter
    def lease(self, data: bytes) -> None:
        data = data if len(data) <= _LEASE_BYTES - 4 else b""
        self._lease[: 4 + len(data)] = len(data).to_bytes(4) + data
