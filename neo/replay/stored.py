"""A store as the source of a replay. Its requests keep their tokens, so that values can be put in their place."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from neo.record import Record, Response
from neo.replay.selection import Choice, select_records
from neo.replay.tokens import Masked, as_masked, replace_tokens
from neo.sources.saved_request import INCOMPLETE_BODY, SavedRequest
from neo.sources.skipped import Skipped
from neo.sources.store import has_whole_body, read_records, to_saved_request
from neo.storage import open_store
from neo.visits.messages import body_text, values_in

MAX_OPEN_VISITS = 1000
_ROLES = {
    "role csrf": re.compile(r"csrf|xsrf|authenticity"),
    "role bearer": re.compile(r"^(?>authorization|(?>access|auth)?[_-]?token|access|jwt)$"),
}
"""A client sends these values back under another name than the one they were issued under."""


@dataclass(frozen=True)
class StoredTraffic:
    """All requests of one pool and period."""

    address: str
    pool: str | None
    since: datetime | None
    until: datetime | None

    def requests(self, skipped: Skipped) -> Iterator[SavedRequest]:
        records = read_records(self.address, skipped, pool=self.pool, since=self.since, until=self.until)
        return saved_requests(records, skipped)


class Selection:
    """The requests of some mirror ids, with the earlier steps of their visits."""

    def __init__(self, address: str, choice: Choice, mask: Callable[[Record], Record]) -> None:
        self.address = address
        self.choice = choice
        self._missing: list[tuple[str, str]] = []
        records = select_records(open_store(address), choice.ids, lambda *gap: self._missing.append(gap))
        self.records = list(map(mask, records))

    def requests(self, skipped: Skipped) -> Iterator[SavedRequest]:
        for place, cause in self._missing:
            skipped.add(place, cause)
        return saved_requests(self.records, skipped)


def saved_requests(records: Iterable[Record], skipped: Skipped) -> Iterator[SavedRequest]:
    issued_in = lru_cache(MAX_OPEN_VISITS)(lambda visit: _Issued())
    for record in records:
        if not has_whole_body(record):
            skipped.add(record.id, INCOMPLETE_BODY)
            continue
        headers = [(name.encode(), value.encode()) for name, value in record.request.headers]
        saved = to_saved_request(record, [header for header in headers if header[0].lower() != b"content-encoding"])
        if record.visit:
            saved = replace_tokens(saved, issued_in(record.visit).token_for)
            if record.response:
                issued_in(record.visit).note(record.response, record.request.url)
        yield saved._replace(response=record.response)


class _Issued:
    """The cookies and tokens that the replies of one visit have issued.

    One value has another token in each record. Giving a request the token of the reply that issued its value lets a
    journey map it like any recorded value.
    """

    def __init__(self) -> None:
        self._tokens: dict[tuple[bool, str], str] = {}

    def note(self, reply: Response, url: str) -> None:
        for value in values_in(reply, body_text(reply), url):
            if value.kind == "token" and (masked := as_masked(value)):
                self._tokens.update({(masked.is_cookie, name): masked.token for name in _names_of(masked)})

    def token_for(self, masked: Masked) -> str | None:
        if masked.is_cookie:
            return self._tokens.get((True, masked.name))
        keys = [(is_cookie, name) for is_cookie in (False, True) for name in _names_of(masked)]
        return next((self._tokens[key] for key in keys if key in self._tokens), None)


def _names_of(masked: Masked) -> list[str]:
    return [masked.name, *(role for role, names in _ROLES.items() if names.search(masked.name))]
