"""The `Spool` class buffers masked records, writes them to journals, and runs the uploader.

`add` only buffers. One thread appends the buffer to a journal twice a second, and another uploads finished
journals, so neither a slow disk nor a slow store delays the caller. Each store has a spool folder of its own.
"""

import contextlib
import hashlib
import logging
import os
import random
import secrets
import threading
import time
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec

from neo.files import MEGABYTE
from neo.loss import Loss, RequestCount
from neo.mirror_id import minute_of
from neo.record import Record, Side
from neo.rules.mask import PersonPlace
from neo.storage.backends.address import open_store
from neo.storage.lines import compress
from neo.storage.segment_writer import SEGMENT_BYTES
from neo.storage.spool.counters import SpoolCounters, SpoolCounts
from neo.storage.spool.crash_marker import CrashMarker, RecorderId
from neo.storage.spool.journal import SUFFIX, JournalWriter, encode_loss, stat_files
from neo.storage.spool.places import PlaceUploader
from neo.storage.spool.request_counts import RequestCountUploader
from neo.storage.spool.uploader import Uploader
from neo.storage.store import StoreError

log = logging.getLogger(__name__)

# The last flush gets at least this long: an upload can wait for the next start, but records in memory would be lost.
_LAST_FLUSH_SECONDS = 10
_FLUSH_SECONDS = 0.5
# The first journal is finished early, so that the first records reach the store at once.
# Each next one stays open twice as long, up to the maximum, so that there are few segments.
_FIRST_JOURNAL_SECONDS = 1.0
_MAX_JOURNAL_SECONDS = 10.0
_POLL_SECONDS = 2.0
_MAX_RETRY_SECONDS = 10.0
_FRAME_BYTES = MEGABYTE
_MAX_BUFFERED_BYTES = 32 * MEGABYTE
_MAX_RECORD_BYTES = 32 * MEGABYTE
_ORPHAN_AGE_SECONDS = 3600
_SHARE_FOR_RECORDS = 0.98
"""Records may use this share of the size limit. The rest is reserved for loss counts."""


def default_spool_folder(environ: Mapping[str, str] = os.environ) -> Path:
    state = environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111  # Never raises.
    return Path(state, "neo", "spool")


class _BufferedRecord(NamedTuple):
    id: str
    side: Side
    pool: str
    host: str
    line: bytes


class Spool:
    """A spool never blocks or raises because of the disk or the store. It drops and counts what it cannot keep."""

    def __init__(
        self, folder: Path, store_address: str, limit_bytes: int, environ: Mapping[str, str] = os.environ
    ) -> None:
        store = open_store(store_address, environ)
        self._folder = folder / _folder_name(store.address)
        self._limit_bytes = limit_bytes
        self._counters = SpoolCounters()
        writer = secrets.token_hex(8)
        self._uploader = Uploader(self._folder, store, self._counters, writer)
        self._request_counts = RequestCountUploader(store, writer)
        self._places = PlaceUploader(store, writer)
        self._crash_marker = CrashMarker(self._folder, writer)

        self._lock = threading.Lock()
        self._buffer: list[_BufferedRecord] = []
        self._buffer_bytes = 0
        self._recorders: set[RecorderId] = set()

        self._journal_names = (f"{writer}-{number}{SUFFIX}" for number in count())
        self._journal: JournalWriter | None = None
        self._journal_seconds = _FIRST_JOURNAL_SECONDS
        self._journal_due = 0.0
        self._used_bytes = 0
        self._next_log_at: dict[str, float] = {}
        self._can_write_losses = True
        self._caught_up = False

        self._closing = False
        self._flush_now = threading.Event()
        self._upload_now = threading.Event()
        self._flushed_all = threading.Event()
        self._flush_thread = threading.Thread(target=self._flush_loop, name="spool-flush", daemon=True)
        self._upload_thread = threading.Thread(target=self._upload_loop, name="spool-upload", daemon=True)
        self._flush_thread.start()
        self._upload_thread.start()

    def add(self, masked_record: Record) -> None:
        record = masked_record
        item = _BufferedRecord(record.id, record.side, record.pool, record.host, msgspec.json.encode(record))
        if len(item.line) > _MAX_RECORD_BYTES:
            self._drop([item], "record_too_large", f"a record is larger than {_MAX_RECORD_BYTES // MEGABYTE} MB")
            return
        with self._lock:
            if record.role == "recorder" and record.sandbox is None:  # An entry stores the calls of a sandbox.
                self._recorders.add((record.pool, record.side, record.host))
            if has_room := self._buffer_bytes < _MAX_BUFFERED_BYTES:
                self._buffer.append(item)
                self._buffer_bytes += len(item.line)
        if not has_room:
            self._drop([item], "disk_slow", f"the disk of the spool {self._folder} cannot keep up")
        elif self._buffer_bytes >= 4 * _FRAME_BYTES:
            self._flush_now.set()

    def add_loss(self, loss: Loss) -> None:
        self._counters.add_losses([loss])

    def add_request_counts(self, counts: Iterable[RequestCount]) -> None:
        self._request_counts.add(counts)

    def set_places(self, places: list[PersonPlace]) -> None:
        self._places.places = places

    def counts(self) -> SpoolCounts:
        return self._counters.snapshot(self._used_bytes)

    def close(self, timeout: float) -> bool:
        """Write and upload what is left. Return False if some of it stays on disk until the next start."""
        deadline = time.monotonic() + timeout
        self._closing = True
        self._flush_now.set()
        self._flush_thread.join(max(timeout, _LAST_FLUSH_SECONDS))
        self._upload_thread.join(max(0, deadline - time.monotonic()))
        self._update_used_bytes()
        if not self._upload_thread.is_alive() and self._counters.store_error is None:
            return True
        log.warning("%d bytes wait in the spool %s for the next start", self._used_bytes, self._folder)
        return False

    def _flush_loop(self) -> None:
        last_round = False
        while not last_round:
            self._update_used_bytes()
            self._flush_now.wait(_FLUSH_SECONDS)
            self._flush_now.clear()
            last_round = self._closing
            self._flush_records()
            self._flush_losses()
            # While the store is down or slow, the journal stays open and grows. That gives fewer, larger segments.
            due = time.monotonic() >= self._journal_due or self._used_bytes > self._limit_bytes / 4
            if last_round or (due and self._caught_up):
                self._finish_journal()
        self._crash_marker.remove()
        self._flushed_all.set()
        self._upload_now.set()

    def _update_used_bytes(self) -> None:
        self._used_bytes = sum(status.st_size for status in stat_files(self._folder).values())

    def _flush_records(self) -> None:
        with self._lock:
            items, self._buffer, self._buffer_bytes = self._buffer, [], 0
            recorders = set(self._recorders)
        self._crash_marker.renew(recorders)
        if items:
            self._update_used_bytes()
        start = size = 0
        for end, item in enumerate(items, 1):
            size += len(item.line)
            if size >= min(_FRAME_BYTES, self._limit_bytes // 4) or end == len(items):
                self._write_records(items[start:end])
                start, size = end, 0

    def _write_records(self, items: list[_BufferedRecord]) -> None:
        try:
            if self._append([item.line for item in items], self._limit_bytes * _SHARE_FOR_RECORDS):
                self._counters.spooled += len(items)
            else:
                self._drop(items, "spool_full", f"the spool {self._folder} is at its size limit")
        except OSError as error:
            self._drop(items, "disk_error", f"cannot write to the spool {self._folder}: {error.strerror}")

    def _flush_losses(self) -> None:
        if losses := self._counters.take_losses():
            try:
                self._can_write_losses = self._append([encode_loss(loss) for loss in losses], self._limit_bytes)
            except OSError:
                self._can_write_losses = False
            if not self._can_write_losses:
                self._counters.add_losses(losses)

    def _append(self, lines: list[bytes], limit_bytes: float) -> bool:
        """Return False, and write nothing, if the lines would take the spool past the limit."""
        content = b"\n".join([*lines, b""])
        frame = compress(content, level=1)
        if self._used_bytes + len(frame) > limit_bytes:
            return False
        if self._journal and (self._journal.content_bytes >= SEGMENT_BYTES or self._journal.is_deleted()):
            self._finish_journal()
        if self._journal is None:
            self._journal = JournalWriter(self._folder / next(self._journal_names))
            self._journal_due = time.monotonic() + self._journal_seconds
            self._journal_seconds = min(2 * self._journal_seconds, _MAX_JOURNAL_SECONDS)
        try:
            self._journal.append(frame, len(content))
        except OSError:
            self._finish_journal()  # Uploading it frees the disk.
            raise
        self._used_bytes += len(frame)
        return True

    def _finish_journal(self) -> None:
        if self._journal:
            self._journal.close()
            self._journal = None
            self._upload_now.set()

    def _drop(self, items: list[_BufferedRecord], cause: str, reason: str) -> None:
        for item in items:
            self._counters.count_dropped(cause, item.side, item.pool, minute_of(item.id), item.host)
        if time.monotonic() >= self._next_log_at.get(cause, 0):
            self._next_log_at[cause] = time.monotonic() + 60
            log.error("%s; records are dropped and counted as %s", reason, cause)

    def _upload_loop(self) -> None:
        _warn_of_orphaned_journals(self._folder)
        retry_seconds = 0.0
        losses_due = 0.0
        while True:
            last_round = self._flushed_all.is_set()
            self._upload_now.clear()
            losses_from_memory = last_round or (not self._can_write_losses and time.monotonic() >= losses_due)
            if losses_from_memory:
                losses_due = time.monotonic() + _MAX_JOURNAL_SECONDS / 2
            self._caught_up, sent_before = False, self._uploader.objects_sent
            self._caught_up = self._upload(losses_from_memory, last_round)
            made_progress = self._uploader.objects_sent > sent_before
            if last_round and (self._caught_up or not made_progress):
                return
            if self._caught_up or made_progress:
                retry_seconds = 0
            if self._caught_up:
                self._upload_now.wait(0 if self._flushed_all.is_set() else _POLL_SECONDS)
            else:
                retry_seconds = min(2 * retry_seconds or 1, _MAX_RETRY_SECONDS)
                self._flushed_all.wait(retry_seconds * random.uniform(0.5, 1))

    def _upload(self, losses_from_memory: bool, last_round: bool) -> bool:
        sent_before = self._uploader.objects_sent
        try:
            self._uploader.report_killed_recorders()
            self._places.upload(at_once=last_round)
            self._uploader.upload_journals()
            self._uploader.upload_losses(take_new=losses_from_memory)
            self._request_counts.upload(at_once=last_round or self._uploader.objects_sent > sent_before)
        except Exception as error:  # The records are still on disk after any error, and this thread must keep running.
            if self._counters.store_error is None:
                log.error("%s; records wait in the spool", error, exc_info=not isinstance(error, StoreError))
            self._counters.store_error = str(error)
            return False
        if self._counters.store_error is not None:
            log.info("the store takes records again")
        self._counters.store_error = None
        return True


def _folder_name(store_address: str) -> str:
    """Hash the address, the S3 server and the user.

    Two servers may each have a bucket of the same name, and two users cannot read each other's files.
    """
    server = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")
    identity = f"{store_address} {server.rstrip('/')}" if store_address.startswith("s3://") else store_address
    return hashlib.sha256(os.fsencode(f"{identity} {os.geteuid()}")).hexdigest()[:16]


def _warn_of_orphaned_journals(own_folder: Path) -> None:
    with contextlib.suppress(OSError):
        for folder in set(own_folder.parent.iterdir()) - {own_folder}:
            if any(status.st_mtime < time.time() - _ORPHAN_AGE_SECONDS for status in stat_files(folder).values()):
                log.warning(
                    "%s holds old records for another store; only a proxy set to that store uploads them", folder
                )
