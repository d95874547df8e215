"""The masking process: it masks a worker's records and spools them, so that neither holds up traffic.

It ends when its worker says so or dies, after it has saved every record that it was given.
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
from neo.capture.logs import configure_logging
from neo.capture.sandbox.run import SandboxRun
from neo.errors import NeoError
from neo.files import MEGABYTE
from neo.loss import DroppedCopies, Loss, RequestCount
from neo.masking import Learner, Masker
from neo.mirroring.lease import SharedLease, publish_lease
from neo.mirroring.masking_process.protocol import STORE_VARIABLES, FrameKind, MaskingConfig, Status, frame, take_frames
from neo.mirroring.shared_memory import SharedMemory
from neo.record import Record
from neo.storage import Spool, StoreConfigError, StoreError, open_store

if TYPE_CHECKING:
    from neo.fleet import Member

log = logging.getLogger("neo.mirroring.masking_process.main")

_FROM_WORKER, _TO_WORKER = 0, 1
_REPORT_SECONDS = 0.25
_UPLOAD_SECONDS_AT_STOP = 8
_UPLOAD_SECONDS_AS_ORPHAN = 1
_SECONDS_BETWEEN_CHECKS = 5
_LEASE_SECONDS = 5
_REVIEW_SECONDS = 10
_NICENESS = 5
"""On a busy host, the application gets the CPU first."""
_decode_record = msgspec.msgpack.Decoder(Record).decode


class StoreCheck:
    """Checks in a thread whether the store is set wrongly. A store that is only down is no error: the spool waits."""

    def __init__(self, address: str) -> None:
        self.is_done = self.has_new_result = False
        self.setting_error: str | None = None
        self.cancelled = threading.Event()
        threading.Thread(target=self._check_until_writable, args=[address], daemon=True).start()

    def _check_until_writable(self, address: str) -> None:
        while not self.cancelled.is_set():
            try:
                open_store(address).check(write=True)
                self.setting_error = None
                self.cancelled.set()
            except NeoError as error:
                is_outage = isinstance(error, StoreError) and not isinstance(error, StoreConfigError)
                self.setting_error = None if is_outage else str(error)
            self.is_done = self.has_new_result = True
            self.cancelled.wait(_SECONDS_BETWEEN_CHECKS)


class MaskingProcess:
    def __init__(self, shared: SharedMemory, worker: int, config: MaskingConfig) -> None:
        self._shared = shared
        self._worker = worker
        self._config = config
        self._finished = self._counts_taken = 0
        self._calls_under_way = 0
        """The records of calls, which begin in this process, that are not yet counted as captured."""
        self._reported_at = 0.0
        self._learner = Learner(Masker(config.mask_rules, config.key))
        self._reviewed_at = time.monotonic()
        self._open_spool()
        self._member = self._join_fleet()

    def handle_frame(self, kind: FrameKind, payload: bytearray) -> None:
        if kind is FrameKind.RECORD:
            self._spool.add(self._learner.mask(_decode_record(payload)))
        elif kind is FrameKind.SANDBOX_RUN:
            self._store_run(msgspec.msgpack.decode(payload, type=SandboxRun))
        elif kind is FrameKind.LOSS:
            self._spool.add_loss(msgspec.msgpack.decode(payload, type=Loss))
            self._counts_taken += 1
        elif kind is FrameKind.REQUEST_COUNTS:
            self._spool.add_request_counts(msgspec.msgpack.decode(payload, type=list[RequestCount]))
            self._counts_taken += 1
        elif kind is FrameKind.DROPPED_COPIES:
            dropped = msgspec.msgpack.decode(payload, type=list[DroppedCopies])
            self._spool.add_request_counts(
                [
                    msgspec.structs.replace(one.count, path=self._learner.masker.mask_path(one.request))
                    for one in dropped
                ]
            )
        else:
            self._reconfigure(pickle.loads(payload))
        self.report_if_due()

    @property
    def seconds_to_report(self) -> float:
        return _REPORT_SECONDS if self._check.is_done else _REPORT_SECONDS / 10

    def report_if_due(self) -> None:
        if time.monotonic() - self._reviewed_at >= _REVIEW_SECONDS:
            self._review()
        if time.monotonic() - self._reported_at >= self.seconds_to_report or self._check.has_new_result:
            self._report()

    def close(self, *, orphaned: bool) -> None:
        if self._member:
            self._member.close(0 if orphaned else 2, leaving=not orphaned)
        self._review()
        self._spool.close(_UPLOAD_SECONDS_AS_ORPHAN if orphaned else _UPLOAD_SECONDS_AT_STOP)
        self._member = None
        self._report()

    def _store_run(self, run: SandboxRun) -> None:
        # The other modes are spared these imports.
        from neo.mirroring.masking_process.sandbox_runs import masked_records, why_uncompared

        records = masked_records(run, self._learner, self._config.key)
        if cause := why_uncompared(records):
            with self._shared.masking_counters(self._worker) as counters:
                counters.add(metrics.SANDBOX_UNCOMPARED, cause)
        self._calls_under_way += len(records) - len(run.callers)
        for record in records:
            self._spool.add(record)

    def _review(self) -> None:
        self._learner.review()
        self._spool.set_places(self._learner.places)
        self._reviewed_at = time.monotonic()

    def _reconfigure(self, config: MaskingConfig) -> None:
        before, self._config = self._config, config
        if (config.mask_rules, config.key) != (before.mask_rules, before.key):
            self._learner.use(Masker(config.mask_rules, config.key))
        if moved := config.store != before.store:
            self._check.cancelled.set()
            self._spool.close(_UPLOAD_SECONDS_AS_ORPHAN)
            self._report()
            self._open_spool()
        if moved or config.fleet != before.fleet:
            if self._member:
                self._member.close(0, leaving=config.fleet is None)
            self._member = self._join_fleet()

    def _open_spool(self) -> None:
        store = self._config.store
        for name in [name for name in os.environ if name.startswith(STORE_VARIABLES)]:
            del os.environ[name]
        os.environ.update(store.environ)
        self._spool = Spool(store.spool_folder, store.address, store.spool_limit)
        self._reported_counts: Counter[tuple[metrics.Metric, str]] = Counter()
        self._check = StoreCheck(store.address)

    def _join_fleet(self) -> "Member | None":
        if (fleet := self._config.fleet) is None:
            return None
        from neo.fleet import Member
        from neo.wire.tls import client_tls_context

        return Member(
            self._config.store.address,
            fleet.pool,
            fleet.host,
            upstream=fleet.upstream,
            targets=fleet.targets,
            percentage=fleet.percentage,
            health_path=fleet.health_path,
            tls=client_tls_context(fleet.upstream_ca) if fleet.upstream.scheme == "https" else None,
        )

    def _report(self) -> None:
        self._reported_at, self._check.has_new_result = time.monotonic(), False
        counts = self._spool.counts()
        counted = Counter({(metrics.RECORDS_DROPPED, cause): count for cause, count in counts.dropped.items()})
        counted[metrics.RECORDS_SPOOLED, ""] = counts.spooled
        counted[metrics.RECORDS_STORED, ""] = counts.stored + counts.taken_over
        if increments := counted - self._reported_counts:
            with self._shared.masking_counters(self._worker) as counters:
                for (metric, cause), count in increments.items():
                    counters.add(metric, cause, count)
                    if metric is not metrics.RECORDS_STORED and cause not in metrics.AFTER_SPOOL_CAUSES:
                        # Calls are counted first, so the worker never takes a record for saved too early.
                        calls = min(count, self._calls_under_way)
                        counters.add(metrics.RECORDS_CAPTURED, count=calls)
                        self._calls_under_way -= calls
                        self._finished += count - calls
        self._reported_counts = counted
        if self._member:
            self._publish_lease(self._member)
        report = Status(
            self._finished,
            self._counts_taken,
            self._check.is_done,
            self._check.setting_error,
            counts.store_error,
            counts.waiting_bytes,
        )
        with contextlib.suppress(BrokenPipeError):
            os.write(_TO_WORKER, frame(FrameKind.STATUS, msgspec.msgpack.encode(report)))

    def _publish_lease(self, member: "Member") -> None:
        lease = None
        if assignment := member.assignment():
            seconds = min(_LEASE_SECONDS, assignment.until - time.time())
            lease = SharedLease(list(map(str, assignment.targets)), assignment.percentage, time.monotonic() + seconds)
        publish_lease(self._shared, lease)


def _serve(shared: SharedMemory, worker: int) -> None:
    process: MaskingProcess | None = None
    read_buffer = bytearray()
    stopped = False
    while not stopped:
        if select.select([_FROM_WORKER], [], [], process.seconds_to_report if process else None)[0]:
            if not (data := os.read(_FROM_WORKER, MEGABYTE)):
                break
            read_buffer += data
        for kind, payload in take_frames(read_buffer):
            if stopped := kind is FrameKind.STOP:
                break
            if process:
                process.handle_frame(kind, payload)
            else:
                process = MaskingProcess(shared, worker, pickle.loads(payload))
                os.nice(_NICENESS)
        if process:
            process.report_if_due()
    if process:
        process.close(orphaned=not stopped)


def _main() -> None:
    # A signal to the whole group must not end it before the worker has handed over its last record.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    shared, worker = SharedMemory(int(sys.argv[1])), int(sys.argv[2])
    configure_logging().on_drop = lambda: shared.count_masking_log_drop(worker)
    try:
        _serve(shared, worker)
    except NeoError as error:
        log.error("%s", error)
    except Exception:
        log.exception("the masking process failed")
    logging.shutdown()
    os._exit(0)  # This does not wait for an upload that hangs, whose records are safe in the spool.


if __name__ == "__main__":
    _main()
