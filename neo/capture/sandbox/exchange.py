"""An exchange whose copy goes out in an envelope, once N has answered and its agent has sent the capture."""

import time
from typing import Any

from neo.capture.exchange import Exchange
from neo.capture.sandbox.entry import Answered, SandboxEntry
from neo.http.agent import capture_header
from neo.http.heads import RawHeaders
from neo.record import Record


class SandboxExchange(Exchange):
    def __init__(self, entry: SandboxEntry, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._entry = entry
        self._tagged_headers = self.head.headers

    def ask_for_capture(self, tagged_headers: RawHeaders) -> tuple[bytes, bytes]:
        """Take the headers that N gets, and return the one more that makes its agent capture this request."""
        entry, self._tagged_headers = self._entry, tagged_headers
        entry.captures.expect(self.tag.id, entry.key)
        return capture_header(entry.secret, self.tag.id, entry.listener, self.head.method, time.time())

    def drop(self, cause: str) -> None:
        if self.is_open:
            self._entry.captures.forget(self.tag.id)
        super().drop(cause)

    def store(self, *arguments: Any, **options: Any) -> None:
        if self.is_copied_later and not self._entry.has_room(self.config):
            self.drop("in_flight_cap")
        super().store(*arguments, **options)

    def _put(self, record: Record) -> None:
        assert self.target
        head = self.head._replace(headers=self._tagged_headers)
        self._entry.start(Answered(self.config, record, head, self.target))
        self.needs_copy = False
