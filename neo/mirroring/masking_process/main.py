"""The masking process: it masks a worker's records and spools them, so that neither holds up traffic.

It ends when its worker says so or dies, after saving all that it was given.
"""

import contextlib
import logging
import os
import pickle
import select
import signal
import sys
import threading
import time
from collections import Counter
from typing import TYPE_CHECKING

import msgspec

from neo.capture import metrics
from neo.capture.logs import log_safely
from neo.errors import NeoError
from neo.files import MEGABYTE
from neo.loss import Loss
from neo.masking import Masker
from neo.mirroring.masking_process.protocol import STORE_VARIABLES, Kind, Lease, Orders, Report, frame, take_frames
from neo.record import Record
from neo.storage import Spool, StoreError, WrongSetting, open_store

if TYPE_CHECKING:
    from neo.fleet import Member

log = logging.getLogger("neo.mirroring.masking_process.main")

_FROM_WORKER, _TO_WORKER = 0, 1
_REPORT_SECONDS = 0.25
_UPLOAD_SECONDS_AT_STOP = 8
_UPLOAD_SECONDS_AS_ORPHAN = 1
_SECONDS_BETWEEN_CHECKS = 5
_LEASE_SECONDS = 5
_NICENESS = 5
"""On a busy host the application comes first."""
_decode_record = msgspec.msgpack.Decoder(Record).decode


class StoreCheck:
    """Finds out, in a thread, whether the store is set wrongly. One that is merely down is left to the spool."""

    def __init__(self, address: str) -> None:
        self.is_done = self.is_news = False
        self.fault: str | None = None
        self.cancelled = threading.Event()
        threading.Thread(target=self._keep_checking, args=[address], daemon=True).start()

    def _keep_checking(self, address: str) -> None:
        while not self.cancelled.is_set():
            try:
                open_store(address).check(write=True)
                self.fault = None
                self.cancelled.set()
            except NeoError as error:
                is_outage = isinstance(error, StoreError) and not isinstance(error, WrongSetting)
                self.fault = None if is_outage else str(error)
            self.is_done = self.is_news = True
            self.cancelled.wait(_SECONDS_BETWEEN_CHECKS)


class Writer:
    def __init__(self, board: metrics.Board, worker: int, orders: Orders) -> None:
        self._board = board
        self._worker = worker
        self._orders = orders
        self._settled = 0
        self._reported_at = 0.0
        self._masker = Masker(orders.mask_rules, orders.key)
        self._open_spool()
        self._member = self._join_fleet()

    def take(self, kind: Kind, payload: bytearray) -> None:
        if kind is Kind.RECORD:
            self._spool.add(self._masker.mask(_decode_record(payload)))
        elif kind is Kind.LOSS:
            self._spool.add_loss(msgspec.msgpack.decode(payload, type=Loss))
        else:
            self._follow(pickle.loads(payload))
        self.report_if_due()

    @property
    def seconds_to_report(self) -> float:
        return _REPORT_SECONDS if self._check.is_done else _REPORT_SECONDS / 10

    def report_if_due(self) -> None:
        if time.monotonic() - self._reported_at >= self.seconds_to_report or self._check.is_news:
            self._report()

    def close(self, *, orphaned: bool) -> None:
        if self._member:
            self._member.close(0 if orphaned else 2, leaving=not orphaned)
        self._spool.close(_UPLOAD_SECONDS_AS_ORPHAN if orphaned else _UPLOAD_SECONDS_AT_STOP)
        self._member = None
        self._report()

    def _follow(self, orders: Orders) -> None:
        before, self._orders = self._orders, orders
        if (orders.mask_rules, orders.key) != (before.mask_rules, before.key):
            self._masker = Masker(orders.mask_rules, orders.key)
        if moved := orders.destination != before.destination:
            self._check.cancelled.set()
            self._spool.close(_UPLOAD_SECONDS_AS_ORPHAN)
            self._report()
            self._open_spool()
        if moved or orders.membership != before.membership:
            if self._member:
                self._member.close(0, leaving=orders.membership is None)
            self._member = self._join_fleet()

    def _open_spool(self) -> None:
        destination = self._orders.destination
        for name in [name for name in os.environ if name.startswith(STORE_VARIABLES)]:
            del os.environ[name]
        os.environ.update(destination.environ)
        self._spool = Spool(destination.spool_folder, destination.store, destination.spool_limit)
        self._counted: Counter[tuple[metrics.Metric, str]] = Counter()
        self._check = StoreCheck(destination.store)

    def _join_fleet(self) -> "Member | None":
        if (membership := self._orders.membership) is None:
            return None
        from neo.fleet import Member
        from neo.wire.tls import trusting

        return Member(
            self._orders.destination.store,
            membership.pool,
            membership.host,
            upstream=membership.upstream,
            targets=membership.targets,
            percentage=membership.percentage,
            health_path=membership.health_path,
            tls=trusting(membership.upstream_ca) if membership.upstream.scheme == "https" else None,
        )

    def _report(self) -> None:
        self._reported_at, self._check.is_news = time.monotonic(), False
        counts = self._spool.counts()
        counted = Counter({(metrics.DROPPED, cause): count for cause, count in counts.dropped.items()})
        counted[metrics.SPOOLED, ""] = counts.spooled
        counted[metrics.STORED, ""] = counts.stored + counts.taken_over
        if news := counted - self._counted:
            with self._board.writer_row(self._worker) as row:
                for (metric, cause), count in news.items():
                    row.add(metric, cause, count)
                    if metric is not metrics.STORED and cause not in metrics.AFTER_SPOOL_CAUSES:
                        self._settled += count
        self._counted = counted
        if self._member:
            self._publish_lease(self._member)
        report = Report(self._settled, self._check.is_done, self._check.fault, counts.store_error, counts.waiting_bytes)
        with contextlib.suppress(BrokenPipeError):
            os.write(_TO_WORKER, frame(Kind.REPORT, msgspec.msgpack.encode(report)))

    def _publish_lease(self, member: "Member") -> None:
        lease = None
        if assignment := member.assignment():
            seconds = min(_LEASE_SECONDS, assignment.until - time.time())
            lease = Lease(list(map(str, assignment.targets)), assignment.percentage, time.monotonic() + seconds)
        self._board.lease = msgspec.json.encode(lease)


def _serve(board: metrics.Board, worker: int) -> None:
    writer: Writer | None = None
    inbox = bytearray()
    stopped = False
    while not stopped:
        if select.select([_FROM_WORKER], [], [], writer.seconds_to_report if writer else None)[0]:
            if not (data := os.read(_FROM_WORKER, MEGABYTE)):
                break
            inbox += data
        for kind, payload in take_frames(inbox):
            if stopped := kind is Kind.STOP:
                break
            if writer:
                writer.take(kind, payload)
            else:
                writer = Writer(board, worker, pickle.loads(payload))
                os.nice(_NICENESS)
        if writer:
            writer.report_if_due()
    if writer:
        writer.close(orphaned=not stopped)


def _main() -> None:
    # A signal to the whole group must not end it before the worker has handed over its last record.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    log_safely()
    try:
        _serve(metrics.Board(int(sys.argv[1])), int(sys.argv[2]))
    except NeoError as error:
        log.error("%s", error)
    except Exception:
        log.exception("the masking process failed")
    os._exit(0)  # An upload that hangs is not waited for: its records are in the spool.


if __name__ == "__main__":
    _main()
