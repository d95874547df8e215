"""Moves a spool's finished journals to the store, whichever process wrote them."""

import logging
import math
import secrets
import time
from datetime import UTC, datetime
from pathlib import Path

from neo.storage.layout import timed_key
from neo.storage.losses import loss_files
from neo.storage.spool.counters import Tally
from neo.storage.spool.crash_marker import killed_recorders
from neo.storage.spool.journal import SUFFIX, Contents, claimed, files_in
from neo.storage.store import Refused, Store

log = logging.getLogger(__name__)

_SET_ASIDE_SECONDS = 60


class Uploader:
    def __init__(self, folder: Path, store: Store, tally: Tally, writer: str) -> None:
        self._writer = writer
        self._folder = folder
        self._store = store
        self._tally = tally
        self._set_aside_until: dict[Path, float] = {}
        self._unsent_losses: dict[str, bytes] = {}
        self._half_done: dict[str, dict[str, bool]] = {}
        self.objects_sent = 0

    def report_kills(self) -> None:
        for writer, losses in killed_recorders(self._folder):
            for key, content in loss_files(losses, f"{writer}-killed").items():
                self._put(key, content)

    def upload_journals(self) -> None:
        """Oldest first. Raises StoreError, and goes on from there the next time."""
        journals = files_in(self._folder)
        for path in sorted(journals, key=lambda path: journals[path].st_mtime):
            if time.monotonic() >= self._set_aside_until.get(path, 0):
                self._upload_file(path, datetime.fromtimestamp(journals[path].st_mtime, UTC))

    def _upload_file(self, path: Path, written: datetime) -> None:
        uploaded = False
        try:
            with claimed(path) as file:
                if file:
                    self._upload(path.name.removesuffix(SUFFIX), Contents(file.read()), written)
                    uploaded = True
                    path.unlink(missing_ok=True)
        except OSError as error:
            self._set_aside_until[path] = math.inf if uploaded else time.monotonic() + _SET_ASIDE_SECONDS
            log.error("cannot %s the journal %s: %s", "remove" if uploaded else "read", path, error.strerror)

    def upload_losses(self, *, take_new: bool) -> None:
        """Sends losses from memory, for when the disk does not take them."""
        if take_new:
            self._unsent_losses |= loss_files(self._tally.take_losses(), f"{secrets.token_hex(8)}-0")
        for key, content in list(self._unsent_losses.items()):
            self._put(key, content)
            del self._unsent_losses[key]

    def _put(self, key: str, content: bytes) -> bool:
        """False if the store will never take it."""
        try:
            self._store.put(key, content)
        except Refused as error:
            log.error("%s; %s is dropped", error, key)
            return False
        self.objects_sent += 1
        return True

    def _upload(self, name: str, contents: Contents, written: datetime) -> None:
        # After an outage a journal has many minutes: starting over at each failure, it might never get through.
        taken = self._half_done.setdefault(name, {})
        refused = {}
        for place, draft in contents.drafts.items():
            if (key := timed_key(*place, name)) not in taken:
                taken[key] = self._put(key, draft.content())
            if not taken[key]:
                refused[place] = len(draft.lines)
        for key, content in loss_files(contents.losses, name).items():
            if key not in taken:
                taken[key] = self._put(key, content)
        del self._half_done[name]

        stored = sum(len(draft.lines) for draft in contents.drafts.values()) - sum(refused.values())
        if name.startswith(self._writer):
            self._tally.stored += stored
        else:
            self._tally.taken_over += stored
        for place, count in refused.items():
            self._tally.drop("store_refused", *place, count=count)
        if contents.spoiled_frames:
            log.error("part of the journal %s is damaged; the rest of it is stored", name)
            side, pool, _ = next(iter(contents.drafts), (None, "default", None))
            self._tally.drop("spool_damaged", side, pool, written, count=contents.spoiled_frames)
