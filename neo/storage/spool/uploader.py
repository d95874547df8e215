"""Uploads a spool's finished journals to the store, whichever process wrote them."""

import logging
import math
import secrets
import time
from datetime import UTC, datetime
from pathlib import Path

from neo.storage.layout import minute_key
from neo.storage.losses import encode_loss_files
from neo.storage.spool.counters import SpoolCounters
from neo.storage.spool.crash_marker import find_killed_recorders
from neo.storage.spool.journal import SUFFIX, JournalContents, stat_files, try_lock
from neo.storage.store import ContentRejected, Store

log = logging.getLogger(__name__)

_SKIP_UNREADABLE_SECONDS = 60


class Uploader:
    def __init__(self, folder: Path, store: Store, counters: SpoolCounters, writer: str) -> None:
        self._writer = writer
        self._folder = folder
        self._store = store
        self._counters = counters
        self._skip_until: dict[Path, float] = {}
        self._unsent_losses: dict[str, bytes] = {}
        self._partial_uploads: dict[str, dict[str, bool]] = {}
        self.objects_sent = 0

    def report_killed_recorders(self) -> None:
        for writer, losses in find_killed_recorders(self._folder):
            for key, content in encode_loss_files(losses, f"{writer}-killed").items():
                self._put(key, content)

    def upload_journals(self) -> None:
        """Upload the oldest journal first. After a StoreError, the next call continues where this one stopped."""
        journals = stat_files(self._folder)
        for path in sorted(journals, key=lambda path: journals[path].st_mtime):
            if time.monotonic() >= self._skip_until.get(path, 0):
                self._upload_file(path, datetime.fromtimestamp(journals[path].st_mtime, UTC))

    def _upload_file(self, path: Path, modified_at: datetime) -> None:
        uploaded = False
        try:
            with try_lock(path) as file:
                if file:
                    self._upload_contents(path.name.removesuffix(SUFFIX), JournalContents(file.read()), modified_at)
                    uploaded = True
                    path.unlink(missing_ok=True)
        except OSError as error:
            self._skip_until[path] = math.inf if uploaded else time.monotonic() + _SKIP_UNREADABLE_SECONDS
            log.error("cannot %s the journal %s: %s", "remove" if uploaded else "read", path, error.strerror)

    def upload_losses(self, *, take_new: bool) -> None:
        """Upload losses from memory. This is for when they cannot be written to disk."""
        if take_new:
            self._unsent_losses |= encode_loss_files(self._counters.take_losses(), f"{secrets.token_hex(8)}-0")
        for key, content in list(self._unsent_losses.items()):
            self._put(key, content)
            del self._unsent_losses[key]

    def _put(self, key: str, content: bytes) -> bool:
        """Return False if the store rejects the content permanently."""
        try:
            self._store.put(key, content)
        except ContentRejected as error:
            log.error("%s; %s is dropped", error, key)
            return False
        self.objects_sent += 1
        return True

    def _upload_contents(self, name: str, contents: JournalContents, modified_at: datetime) -> None:
        # After an outage a journal covers many minutes. If each failure restarted its upload, it might never finish.
        accepted = self._partial_uploads.setdefault(name, {})
        refused = {}
        for partition, buffer in contents.buffers.items():
            if (key := minute_key(*partition, name)) not in accepted:
                accepted[key] = self._put(key, buffer.compressed())
            if not accepted[key]:
                refused[partition] = len(buffer.lines)
        for key, content in encode_loss_files(contents.losses, name).items():
            if key not in accepted:
                accepted[key] = self._put(key, content)
        del self._partial_uploads[name]

        stored = sum(len(buffer.lines) for buffer in contents.buffers.values()) - sum(refused.values())
        if name.startswith(self._writer):
            self._counters.stored += stored
        else:
            self._counters.taken_over += stored
        for partition, count in refused.items():
            self._counters.count_dropped("store_refused", *partition, count=count)
        if contents.damaged_frames:
            log.error("part of the journal %s is damaged; the rest of it is stored", name)
            side, pool, _ = next(iter(contents.buffers), (None, "default", None))
            self._counters.count_dropped("spool_damaged", side, pool, modified_at, count=contents.damaged_frames)
