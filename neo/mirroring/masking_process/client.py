"""The worker's end of its writer: a bounded queue of unmasked records, which leave only through a pipe."""

import asyncio
import contextlib
import fcntl
import logging
import os
import pickle
import subprocess
import sys
import time
from collections import Counter, deque
from datetime import UTC, datetime
from itertools import islice

import msgspec

from neo.capture import metrics
from neo.capture.logs import Complaints
from neo.files import MEGABYTE
from neo.loss import Loss
from neo.mirroring.masking_process.protocol import Kind, Orders, Report, frame, take_frames
from neo.mirroring.settings import Settings
from neo.record import Record, Side

log = logging.getLogger(__name__)

_QUEUE_BYTES = 32 * MEGABYTE
_BATCH_SECONDS = 0.05
_SILENT_SECONDS = 30
_SECONDS_BETWEEN_STARTS = 1


class Outbox:
    def __init__(self, board: metrics.Board, worker: int) -> None:
        self.report = Report()
        self._board = board
        self._worker = worker
        self._row = board.worker_row(worker)
        self._loop = asyncio.get_running_loop()
        self._complaints = Complaints(log)
        self._orders: Orders | None = None
        self._settings: Settings | None = None
        self._queue: deque[tuple[bytes, Side | None]] = deque()
        """Frames, each with its side if it is a record."""
        self._queued_bytes = 0
        self._written = 0
        """Of the first frame."""
        self._unsettled: deque[Side] = deque()
        self._losses: Counter[tuple[int, str, Side | None, bool]] = Counter()
        self._flush_is_due = False
        self._writer: subprocess.Popen[bytes] | None = None
        self._to_writer = self._from_writer = -1
        self._inbox = bytearray()
        self._started_at = self._heard_at = 0.0

    @property
    def is_behind(self) -> bool:
        return self._queued_bytes > _QUEUE_BYTES / 2

    def follow(self, orders: Orders, settings: Settings) -> None:
        self._queue_losses()
        self._settings = settings
        if orders != self._orders:
            self._orders = orders
            if self._writer:
                self._enqueue(frame(Kind.ORDERS, pickle.dumps(orders)))
        self.tend()

    def leave_fleet(self) -> None:
        if self._orders and self._settings:
            self.follow(self._orders._replace(membership=None), self._settings)

    def put(self, record: Record) -> None:
        if self._queued_bytes > _QUEUE_BYTES:
            self._complaints.make("masking cannot keep up; records are dropped and counted as queue_full")
            self.drop("queue_full", record.side)
        else:
            self._enqueue(frame(Kind.RECORD, msgspec.msgpack.encode(record)), record.side)

    def drop(self, cause: str, side: Side, count: int = 1) -> None:
        self._row.add(metrics.DROPPED, cause, count)
        self.note_loss(cause, side, count)

    def note_loss(self, cause: str, side: Side | None, count: int = 1) -> None:
        self._losses[int(time.time() // 60), cause, side, cause in metrics.CHOSEN_CAUSES] += count
        self._flush_soon()

    def tend(self) -> None:
        """Call about twice a second: starts the writer, and replaces one that has died or frozen."""
        now = time.monotonic()
        if self._writer and now - self._heard_at > _SILENT_SECONDS:
            self._writer.kill()
        elif self._writer is None and self._orders and now - self._started_at > _SECONDS_BETWEEN_STARTS:
            self._start_writer()

    async def close(self, timeout: float) -> None:
        if self._writer is None and self._orders and (self._queue or self._losses):
            self._start_writer()
        self._queue_losses()
        self._orders = None
        self._enqueue(frame(Kind.STOP))
        self._flush()
        deadline = time.monotonic() + timeout
        while self._writer and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        if self._writer:
            self._writer.kill()
        if unsaved := len(self._unsettled) + sum(side is not None for _, side in self._queue):
            log.error("the masking process did not finish: up to %d records are lost", unsaved)

    def _start_writer(self) -> None:
        self._started_at = self._heard_at = time.monotonic()
        command = [
            sys.executable,
            "-P",
            "-m",
            "neo.mirroring.masking_process.main",
            str(self._board.descriptor),
            str(self._worker),
        ]
        try:
            self._writer = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, pass_fds=[self._board.descriptor]
            )
        except OSError as error:
            self._complaints.make(f"cannot start the masking process: {error.strerror}")
            return
        assert self._writer.stdin and self._writer.stdout
        self._to_writer, self._from_writer = self._writer.stdin.fileno(), self._writer.stdout.fileno()
        os.set_blocking(self._to_writer, False)
        with contextlib.suppress(OSError, AttributeError):  # Linux alone has it.
            fcntl.fcntl(self._to_writer, fcntl.F_SETPIPE_SZ, MEGABYTE)
        self._loop.add_reader(self._from_writer, self._read_reports)
        self.report = msgspec.structs.replace(self.report, settled=0)
        self._queue.appendleft((orders := frame(Kind.ORDERS, pickle.dumps(self._orders)), None))
        self._queued_bytes += len(orders)
        self._flush()

    def _read_reports(self) -> None:
        self._heard_at = time.monotonic()
        self._inbox += (data := os.read(self._from_writer, 65536))
        for _, payload in take_frames(self._inbox):
            report = msgspec.msgpack.decode(payload, type=Report)
            for _ in range(min(report.settled - self.report.settled, len(self._unsettled))):
                self._unsettled.popleft()
            self.report = report
        if not data:
            self._bury_writer()

    def _bury_writer(self) -> None:
        assert self._writer
        self._loop.remove_reader(self._from_writer)
        self._loop.remove_writer(self._to_writer)
        with self._writer:
            self._writer.kill()
        self._writer, self._written = None, 0
        self._inbox.clear()
        if self._orders:
            self._row.add(metrics.WRITER_RESTARTS)
            self._complaints.make("the masking process died; starting another")
            for side, count in Counter(self._unsettled).items():
                self._row.add(metrics.HANDED_OVER, count=-count)
                self.drop("writer_died", side, count)
            self._unsettled.clear()

    def _enqueue(self, data: bytes, side: Side | None = None) -> None:
        self._queue.append((data, side))
        self._queued_bytes += len(data)
        self._flush_soon()

    def _queue_losses(self) -> None:
        if self._settings is None:
            return
        losses, self._losses = self._losses, Counter()
        for (minute, cause, side, by_choice), count in losses.items():
            loss = Loss(
                minute=datetime.fromtimestamp(60 * minute, UTC),
                pool=self._settings.pool,
                host=self._settings.host,
                cause=cause,
                count=count,
                side=side,
                by_choice=by_choice,
            )
            self._enqueue(frame(Kind.LOSS, msgspec.msgpack.encode(loss)))

    def _flush_soon(self) -> None:
        # In batches: waking the writer for each record would cost as much as masking it.
        if not self._flush_is_due:
            self._flush_is_due = True
            self._loop.call_later(_BATCH_SECONDS, self._flush)

    def _flush(self) -> None:
        if self._writer and self._queued_bytes <= _QUEUE_BYTES:
            self._queue_losses()
        self._flush_is_due = False
        if self._writer is None:
            return
        try:
            while self._queue:
                self._write_some()
        except BlockingIOError:
            self._loop.add_writer(self._to_writer, self._flush)
            return
        except OSError:
            pass  # The writer has died, which the other pipe is about to show.
        self._loop.remove_writer(self._to_writer)

    def _write_some(self) -> None:
        first, *others = (data for data, _ in islice(self._queue, 256))
        self._written += os.writev(self._to_writer, [memoryview(first)[self._written :], *others])
        while self._queue and self._written >= len(self._queue[0][0]):
            data, side = self._queue.popleft()
            self._written -= len(data)
            self._queued_bytes -= len(data)
            if side:
                self._unsettled.append(side)
                self._row.add(metrics.HANDED_OVER)
