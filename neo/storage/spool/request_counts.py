"""Holds a spool's request counts in memory, and uploads the minutes that have changed.

They never reach the disk, and a store that refuses them delays no record. Without them a verdict says that the share of
requests that were not mirrored is unknown.
"""

import logging
import threading
import time
from collections.abc import Iterable
from datetime import datetime
from itertools import groupby, islice

from neo.loss import RequestCount
from neo.storage.request_counts import merge_request_counts, write_request_counts
from neo.storage.store import Store, StoreError

log = logging.getLogger(__name__)

_MAX_MINUTES = 1440
_MAX_MINUTES_WITH_PATHS = 60
_UPLOAD_SECONDS = 10


class RequestCountUploader:
    def __init__(self, store: Store, writer: str) -> None:
        self._store = store
        self._writer = writer
        self._lock = threading.Lock()
        self._minutes: dict[datetime, list[RequestCount]] = {}
        self._changed: set[datetime] = set()
        self._due_at = 0.0
        self._is_failing = False

    def add(self, counts: Iterable[RequestCount]) -> None:
        with self._lock:
            for minute, of_minute in groupby(counts, lambda one: one.minute):
                self._minutes[minute] = merge_request_counts([*self._minutes.get(minute, ()), *of_minute])
                self._changed.add(minute)
                for old in islice(reversed(self._minutes), _MAX_MINUTES_WITH_PATHS, _MAX_MINUTES_WITH_PATHS + 1):
                    self._forget_paths(old)
            while len(self._minutes) > _MAX_MINUTES:
                del self._minutes[oldest := next(iter(self._minutes))]
                self._changed.discard(oldest)

    def _forget_paths(self, minute: datetime) -> None:
        self._minutes[minute] = [one for one in self._minutes[minute] if not one.path]

    def upload(self, *, at_once: bool) -> None:
        if not self._changed or (time.monotonic() < self._due_at and not at_once):
            return
        self._due_at = time.monotonic() + _UPLOAD_SECONDS
        with self._lock:
            changed = {minute: self._minutes[minute] for minute in self._changed}
        try:
            for minute, counts in changed.items():
                write_request_counts(self._store, counts, self._writer)
                with self._lock:
                    if self._minutes.get(minute) is counts:
                        self._changed.discard(minute)
        except StoreError as error:
            if not self._is_failing:
                log.warning("%s; the counts of requests by method wait in memory", error)
            self._is_failing = True
        else:
            self._is_failing = False
