"""The spool: where masked records wait on disk for the store.

`add` only buffers. One thread appends the buffer to a journal twice a second, and another uploads finished
journals, so neither a slow disk nor a slow store holds up the caller. Each store has a folder of its own.
"""

import contextlib
import hashlib
import logging
import os
import random
import secrets
import threading
import time
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec

from neo.files import MEGABYTE
from neo.loss import Loss
from neo.mirror_id import minute_of
from neo.record import Record, Side
from neo.storage.backends.address import open_store
from neo.storage.lines import compress
from neo.storage.segment_writer import SEGMENT_BYTES
from neo.storage.spool.counters import SpoolCounts, Tally
from neo.storage.spool.crash_marker import Watch, Watched
from neo.storage.spool.journal import SUFFIX, OpenJournal, files_in, loss_line
from neo.storage.spool.uploader import Uploader
from neo.storage.store import StoreError

log = logging.getLogger(__name__)

# An upload can wait for the next start, but what is not on the disk yet is lost.
_LAST_FLUSH_SECONDS = 10
_FLUSH_SECONDS = 0.5
# A journal's life starts short, so that a first record shows up at once, and doubles, so that segments are few.
_FIRST_JOURNAL_SECONDS = 1.0
_JOURNAL_SECONDS = 10.0
_LOOK_SECONDS = 2.0
_LONGEST_RETRY_SECONDS = 10.0
_FRAME_BYTES = MEGABYTE
_BUFFER_BYTES = 32 * MEGABYTE
_LARGEST_RECORD = 32 * MEGABYTE
_STRANDED_SECONDS = 3600
_SHARE_FOR_RECORDS = 0.98
"""Of the size limit. The rest is kept for the counts of what was dropped."""


def default_spool_folder(environ: Mapping[str, str] = os.environ) -> Path:
    state = environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111  # Never raises.
    return Path(state, "neo", "spool")


class _Buffered(NamedTuple):
    id: str
    side: Side
    pool: str
    host: str
    line: bytes


class Spool:
    """Never blocks on, or raises for, the disk or the store: what cannot be kept is dropped and counted."""

    def __init__(
        self, folder: Path, store_address: str, limit_bytes: int, environ: Mapping[str, str] = os.environ
    ) -> None:
        store = open_store(store_address, environ)
        self._folder = folder / _folder_name(store.address)
        self._limit_bytes = limit_bytes
        self._tally = Tally()
        writer = secrets.token_hex(8)
        self._uploader = Uploader(self._folder, store, self._tally, writer)
        self._watch = Watch(self._folder, writer)

        self._lock = threading.Lock()
        self._buffer: list[_Buffered] = []
        self._buffer_bytes = 0
        self._watched: set[Watched] = set()

        self._names = (f"{writer}-{number}{SUFFIX}" for number in count())
        self._journal: OpenJournal | None = None
        self._journal_seconds = _FIRST_JOURNAL_SECONDS
        self._journal_due = 0.0
        self._used_bytes = 0
        self._complained: dict[str, float] = {}
        self._disk_takes_losses = True
        self._caught_up = False

        self._closing = False
        self._flush_now = threading.Event()
        self._upload_now = threading.Event()
        self._flushed_all = threading.Event()
        self._flushing = threading.Thread(target=self._keep_flushing, name="spool-flush", daemon=True)
        self._uploading = threading.Thread(target=self._keep_uploading, name="spool-upload", daemon=True)
        self._flushing.start()
        self._uploading.start()

    def add(self, masked_record: Record) -> None:
        record = masked_record
        item = _Buffered(record.id, record.side, record.pool, record.host, msgspec.json.encode(record))
        if len(item.line) > _LARGEST_RECORD:
            self._drop([item], "record_too_large", f"a record is larger than {_LARGEST_RECORD // MEGABYTE} MB")
            return
        with self._lock:
            if record.role == "recorder":
                self._watched.add((record.pool, record.side, record.host))
            if has_room := self._buffer_bytes < _BUFFER_BYTES:
                self._buffer.append(item)
                self._buffer_bytes += len(item.line)
        if not has_room:
            self._drop([item], "disk_slow", f"the disk of the spool {self._folder} cannot keep up")
        elif self._buffer_bytes >= 4 * _FRAME_BYTES:
            self._flush_now.set()

    def add_loss(self, loss: Loss) -> None:
        self._tally.add_losses([loss])

    def counts(self) -> SpoolCounts:
        return self._tally.counts(self._used_bytes)

    def close(self, timeout: float) -> bool:
        """Write and upload what is left; True if all of it arrived. The rest waits on disk for the next start."""
        deadline = time.monotonic() + timeout
        self._closing = True
        self._flush_now.set()
        self._flushing.join(max(timeout, _LAST_FLUSH_SECONDS))
        self._uploading.join(max(0, deadline - time.monotonic()))
        self._measure()
        if not self._uploading.is_alive() and self._tally.store_error is None:
            return True
        log.warning("%d bytes wait in the spool %s for the next start", self._used_bytes, self._folder)
        return False

    def _keep_flushing(self) -> None:
        last_round = False
        while not last_round:
            self._measure()
            self._flush_now.wait(_FLUSH_SECONDS)
            self._flush_now.clear()
            last_round = self._closing
            self._flush_records()
            self._flush_losses()
            # While the store is down or slow, a journal may as well grow: that makes for fewer, larger segments.
            due = time.monotonic() >= self._journal_due or self._used_bytes > self._limit_bytes / 4
            if last_round or (due and self._caught_up):
                self._finish_journal()
        self._watch.end()
        self._flushed_all.set()
        self._upload_now.set()

    def _measure(self) -> None:
        self._used_bytes = sum(status.st_size for status in files_in(self._folder).values())

    def _flush_records(self) -> None:
        with self._lock:
            items, self._buffer, self._buffer_bytes = self._buffer, [], 0
            watched = set(self._watched)
        self._watch.renew(watched)
        if items:
            self._measure()
        start = size = 0
        for end, item in enumerate(items, 1):
            size += len(item.line)
            if size >= min(_FRAME_BYTES, self._limit_bytes // 4) or end == len(items):
                self._write_records(items[start:end])
                start, size = end, 0

    def _write_records(self, items: list[_Buffered]) -> None:
        try:
            if self._append([item.line for item in items], self._limit_bytes * _SHARE_FOR_RECORDS):
                self._tally.spooled += len(items)
            else:
                self._drop(items, "spool_full", f"the spool {self._folder} is at its size limit")
        except OSError as error:
            self._drop(items, "disk_error", f"cannot write to the spool {self._folder}: {error.strerror}")

    def _flush_losses(self) -> None:
        if losses := self._tally.take_losses():
            try:
                self._disk_takes_losses = self._append([loss_line(loss) for loss in losses], self._limit_bytes)
            except OSError:
                self._disk_takes_losses = False
            if not self._disk_takes_losses:
                self._tally.add_losses(losses)

    def _append(self, lines: list[bytes], limit_bytes: float) -> bool:
        """False if the lines would take the spool past the limit."""
        content = b"\n".join([*lines, b""])
        frame = compress(content, level=1)
        if self._used_bytes + len(frame) > limit_bytes:
            return False
        if self._journal and (self._journal.content_bytes >= SEGMENT_BYTES or self._journal.is_deleted()):
            self._finish_journal()
        if self._journal is None:
            self._journal = OpenJournal(self._folder / next(self._names))
            self._journal_due = time.monotonic() + self._journal_seconds
            self._journal_seconds = min(2 * self._journal_seconds, _JOURNAL_SECONDS)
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

    def _drop(self, items: list[_Buffered], cause: str, reason: str) -> None:
        for item in items:
            self._tally.drop(cause, item.side, item.pool, minute_of(item.id), item.host)
        if time.monotonic() >= self._complained.get(cause, 0):
            self._complained[cause] = time.monotonic() + 60
            log.error("%s; records are dropped and counted as %s", reason, cause)

    def _keep_uploading(self) -> None:
        _mention_stranded_journals(self._folder)
        retry_seconds = 0.0
        losses_due = 0.0
        while True:
            last_round = self._flushed_all.is_set()
            self._upload_now.clear()
            take_losses = last_round or (not self._disk_takes_losses and time.monotonic() >= losses_due)
            if take_losses:
                losses_due = time.monotonic() + _JOURNAL_SECONDS / 2
            self._caught_up, sent_before = False, self._uploader.objects_sent
            self._caught_up = self._upload(take_losses)
            if last_round and (self._caught_up or self._uploader.objects_sent == sent_before):
                return
            if self._caught_up or self._uploader.objects_sent > sent_before:
                retry_seconds = 0
            if self._caught_up:
                self._upload_now.wait(0 if self._flushed_all.is_set() else _LOOK_SECONDS)
            else:
                retry_seconds = min(2 * retry_seconds or 1, _LONGEST_RETRY_SECONDS)
                self._flushed_all.wait(retry_seconds * random.uniform(0.5, 1))

    def _upload(self, take_losses: bool) -> bool:
        try:
            self._uploader.report_kills()
            self._uploader.upload_journals()
            self._uploader.upload_losses(take_new=take_losses)
        except Exception as error:  # Whatever went wrong, the records are still on disk and this thread must live.
            if self._tally.store_error is None:
                log.error("%s; records wait in the spool", error, exc_info=not isinstance(error, StoreError))
            self._tally.store_error = str(error)
            return False
        if self._tally.store_error is not None:
            log.info("the store takes records again")
        self._tally.store_error = None
        return True


def _folder_name(store_address: str) -> str:
    """Two servers may each have a bucket of the same name, and two users cannot read each other's files."""
    server = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")
    identity = f"{store_address} {server.rstrip('/')}" if store_address.startswith("s3://") else store_address
    return hashlib.sha256(os.fsencode(f"{identity} {os.geteuid()}")).hexdigest()[:16]


def _mention_stranded_journals(own: Path) -> None:
    with contextlib.suppress(OSError):
        for folder in set(own.parent.iterdir()) - {own}:
            if any(status.st_mtime < time.time() - _STRANDED_SECONDS for status in files_in(folder).values()):
                log.warning("%s holds old records for another store; only a proxy for that one uploads them", folder)
