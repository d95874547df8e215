"""The worker's record sink. It queues unmasked records in bounded memory, and pipes them to the masking process."""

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
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import NamedTuple

import msgspec

from neo.capture import metrics
from neo.capture.logs import ThrottledLog
from neo.capture.sandbox.run import SandboxRun
from neo.capture.sink import count_dropped_records
from neo.files import MEGABYTE
from neo.loss import DroppedCopies, Loss, RequestCount
from neo.mirror_id import made_at
from neo.mirroring.liveness import Liveness, main_thread_state
from neo.mirroring.masking_process.protocol import FrameKind, MaskingConfig, Status, frame, take_frames
from neo.mirroring.settings import Settings
from neo.mirroring.shared_memory import SharedMemory
from neo.record import Record, Side

log = logging.getLogger(__name__)

_MAX_QUEUED_BYTES = 32 * MEGABYTE
_BATCH_SECONDS = 0.05
_FROZEN_SECONDS = 30
_SECONDS_BETWEEN_STARTS = 1
_SECONDS_FOR_LAST_COUNTS = 8


class _Unsaved(NamedTuple):
    """What is needed to count a record as lost."""

    id: str
    side: Side


class _Frame(NamedTuple):
    data: bytes
    records: Sequence[_Unsaved] = ()
    holds_counts: bool = False
    """Counts are small, so they are sent again if the process ends before it has taken them."""


def _spawn(shared_memory: int, worker: int) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", "neo.mirroring.masking_process.main", str(shared_memory), str(worker)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, pass_fds=[shared_memory])


class MaskingClient:
    def __init__(self, shared: SharedMemory, worker: int) -> None:
        self.status = Status()
        self._shared = shared
        self._worker = worker
        self._counters = shared.worker_counters(worker)
        self._loop = asyncio.get_running_loop()
        self._log = ThrottledLog(log)
        self._config: MaskingConfig | None = None
        self._settings: Settings | None = None
        self._queue: deque[_Frame] = deque()
        self._queued_bytes = 0
        self._written = 0
        """How many bytes of the first frame are already written."""
        self._unconfirmed: deque[_Unsaved] = deque()
        """The records that were written, and that the process has not yet confirmed."""
        self._unconfirmed_counts: deque[bytes] = deque()
        self._losses: Counter[tuple[int, str, Side | None, bool]] = Counter()
        self._flush_is_due = self._is_closing = False
        self._process: subprocess.Popen[bytes] | None = None
        self._starting: asyncio.Future[subprocess.Popen[bytes]] | None = None
        self._liveness = Liveness(_FROZEN_SECONDS, _FROZEN_SECONDS)
        self._to_process = self._from_process = -1
        self._read_buffer = bytearray()
        self._started_at = self._last_status_at = 0.0

    @property
    def is_behind(self) -> bool:
        return self._queued_bytes > _MAX_QUEUED_BYTES / 2

    def configure(self, config: MaskingConfig, settings: Settings) -> None:
        self._queue_losses()
        self._settings = settings
        if config != self._config:
            self._config = config
            if self._process:
                self._enqueue(frame(FrameKind.CONFIG, pickle.dumps(config)))
        self.supervise()

    def leave_fleet(self) -> None:
        if self._config and self._settings:
            self.configure(self._config._replace(fleet=None), self._settings)

    def put(self, record: Record) -> None:
        self._put(FrameKind.RECORD, record, [record])

    def put_sandbox_run(self, run: SandboxRun) -> None:
        self._put(FrameKind.SANDBOX_RUN, run, run.callers)

    def _put(self, kind: FrameKind, message: object, records: list[Record]) -> None:
        if self._queued_bytes > _MAX_QUEUED_BYTES:
            self._log.error("masking cannot keep up; records are dropped and counted as queue_full")
            for record in records:
                count_dropped_records(self, self._counters, "queue_full", record.side)
        else:
            self._enqueue(frame(kind, msgspec.msgpack.encode(message)), [_Unsaved(one.id, one.side) for one in records])

    def put_loss(self, cause: str, side: Side | None, count: int = 1) -> None:
        self._losses[int(time.time() // 60), cause, side, cause in metrics.BY_CHOICE_CAUSES] += count
        self._flush_soon()

    def put_request_counts(self, counts: list[RequestCount]) -> None:
        if self._queued_bytes <= _MAX_QUEUED_BYTES:
            self._enqueue(frame(FrameKind.REQUEST_COUNTS, msgspec.msgpack.encode(counts)), holds_counts=True)

    def put_dropped_copies(self, dropped: list[DroppedCopies]) -> None:
        if self._queued_bytes <= _MAX_QUEUED_BYTES:
            self._enqueue(frame(FrameKind.DROPPED_COPIES, msgspec.msgpack.encode(dropped)))

    def supervise(self) -> None:
        """Start the masking process, or replace one that has died or frozen. Call this about twice a second."""
        now = time.monotonic()
        if process := self._process:
            if self._liveness.is_frozen(now, self._last_status_at, 0, partial(main_thread_state, process.pid)):
                self._log.error("the masking process is frozen; killing it")
                process.kill()
        elif self._config and not self._starting and now - self._started_at > _SECONDS_BETWEEN_STARTS:
            self._start_process()

    async def wait_until_started(self, timeout: float) -> None:
        if self._starting:
            await asyncio.wait([self._starting], timeout=timeout)

    async def close(self, timeout: float) -> None:
        """Give the process `timeout` seconds to save all records. A second one then stores the count of the rest."""
        self._is_closing = True
        await self._finish(timeout)
        queued, self._queue, self._queued_bytes = self._queue, deque(), 0
        for each in queued:
            if each.holds_counts:
                self._enqueue(each.data, holds_counts=True)
        if unsaved := [*self._unconfirmed, *(record for each in queued for record in each.records)]:
            log.error("the masking process did not finish: up to %d records are lost, and counted", len(unsaved))
            self._count_lost("shutdown", unsaved)
        await self._finish(_SECONDS_FOR_LAST_COUNTS)
        if any(each.holds_counts for each in self._queue):
            log.error("the last counts could not be stored, so a delta may show too few losses")

    async def _finish(self, timeout: float) -> None:
        """Hand all that is queued to a masking process, and end it."""
        self._queue_losses()
        deadline = time.monotonic() + timeout
        if not (self._process or self._starting) and self._config and self._queue:
            self._start_process()
        await self.wait_until_started(timeout)
        if self._process is None:
            return
        self._enqueue(frame(FrameKind.STOP))
        self._flush()
        while self._process and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        if self._process:
            self._on_process_exit()

    def _start_process(self) -> None:
        """A thread starts it, because that waits for the disk, and traffic must not."""
        self._starting = self._loop.run_in_executor(None, _spawn, self._shared.descriptor, self._worker)
        self._starting.add_done_callback(self._connect_process)

    def _connect_process(self, started: asyncio.Future[subprocess.Popen[bytes]]) -> None:
        self._starting = None
        self._started_at = self._last_status_at = time.monotonic()
        try:
            self._process = started.result()
        except OSError as error:
            self._log.error(f"cannot start the masking process: {error.strerror}")
            return
        assert self._process.stdin and self._process.stdout
        self._to_process, self._from_process = self._process.stdin.fileno(), self._process.stdout.fileno()
        os.set_blocking(self._to_process, False)
        with contextlib.suppress(OSError, AttributeError):  # Only Linux has this option.
            fcntl.fcntl(self._to_process, fcntl.F_SETPIPE_SZ, MEGABYTE)
        self._loop.add_reader(self._from_process, self._read_status)
        self.status = msgspec.structs.replace(self.status, finished=0, counts_taken=0)
        self._queue.appendleft(_Frame(config := frame(FrameKind.CONFIG, pickle.dumps(self._config))))
        self._queued_bytes += len(config)
        self._flush()

    def _read_status(self) -> None:
        self._last_status_at = time.monotonic()
        self._read_buffer += (data := os.read(self._from_process, 65536))
        for _, payload in take_frames(self._read_buffer):
            status = msgspec.msgpack.decode(payload, type=Status)
            for _ in range(min(status.finished - self.status.finished, len(self._unconfirmed))):
                self._unconfirmed.popleft()
            for _ in range(status.counts_taken - self.status.counts_taken):
                self._unconfirmed_counts.popleft()
            self.status = status
        if not data:
            self._on_process_exit()

    def _on_process_exit(self) -> None:
        assert self._process
        self._loop.remove_reader(self._from_process)
        self._loop.remove_writer(self._to_process)
        with self._process:
            self._process.kill()
        self._process, self._written = None, 0
        self._read_buffer.clear()
        self._counters.add(metrics.RECORDS_HANDED_OVER, count=-len(self._unconfirmed))
        while self._unconfirmed_counts:
            self._enqueue(self._unconfirmed_counts.popleft(), holds_counts=True)
        if not self._is_closing:
            self._counters.add(metrics.MASKING_RESTARTS)
            self._log.error("the masking process died; starting another")
            self._count_lost("writer_died", self._unconfirmed)
            self._unconfirmed.clear()

    def _count_lost(self, cause: str, records: Collection[_Unsaved]) -> None:
        """Count each in the minute of its id, so that the loss is in the window that would have had the record."""
        self._counters.add(metrics.RECORDS_DROPPED, cause, len(records))
        self._losses.update((int(made_at(record.id) // 60), cause, record.side, False) for record in records)
        self._flush_soon()

    def _enqueue(self, data: bytes, records: Sequence[_Unsaved] = (), *, holds_counts: bool = False) -> None:
        self._queue.append(_Frame(data, records, holds_counts))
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
            self._enqueue(frame(FrameKind.LOSS, msgspec.msgpack.encode(loss)), holds_counts=True)

    def _flush_soon(self) -> None:
        # Records go in batches, because waking the process for each one would cost as much as masking it.
        if not self._flush_is_due:
            self._flush_is_due = True
            self._loop.call_later(_BATCH_SECONDS, self._flush)

    def _flush(self) -> None:
        if self._process and self._queued_bytes <= _MAX_QUEUED_BYTES:
            self._queue_losses()
        self._flush_is_due = False
        if self._process is None:
            return
        try:
            while self._queue:
                self._write_some()
        except BlockingIOError:
            self._loop.add_writer(self._to_process, self._flush)
            return
        except OSError:
            pass  # The process has died. `_read_status` will see that.
        self._loop.remove_writer(self._to_process)

    def _write_some(self) -> None:
        first, *others = (each.data for each in islice(self._queue, 256))
        self._written += os.writev(self._to_process, [memoryview(first)[self._written :], *others])
        while self._queue and self._written >= len(self._queue[0].data):
            data, records, holds_counts = self._queue.popleft()
            self._written -= len(data)
            self._queued_bytes -= len(data)
            if holds_counts:
                self._unconfirmed_counts.append(data)
            self._unconfirmed.extend(records)
            self._counters.add(metrics.RECORDS_HANDED_OVER, count=len(records))
