"""The requests of a HAR file, an access log, a list of URLs or a store."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

from neo.errors import NeoError
from neo.http.compression import BrokenStream
from neo.mask_token import TOKEN
from neo.record import Record
from neo.sources.har import is_har, read_har
from neo.sources.request_lines import parse_line
from neo.sources.saved_request import SavedRequest, from_request
from neo.sources.skipped import Skipped
from neo.storage import DamagedSegment, open_store
from neo.storage.exporting import stored_records
from neo.storage.lines import file_content, saved_lines

_LONGEST_LINE = 64 * 1024


@dataclass(frozen=True)
class Source:
    address: str
    sites: tuple[str, ...] = ()
    """Of a HAR file: the hosts whose requests count. A page also calls other people's."""
    pool: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def requests(self, skipped: Skipped) -> Iterator[SavedRequest]:
        path = Path(self.address)
        if self.address.lower().startswith("s3://") or path.is_dir():
            return self._from_store(skipped)
        if not path.is_file():
            raise NeoError(f"{path} is no file or store: give a HAR file, an access log, a list of URLs or a store")
        if self.since:
            raise NeoError(f"--last selects records of a store, and {path} is a file: leave it out")
        return self._from_har(path, skipped) if is_har(path) else _from_lines(path, skipped)

    def _from_har(self, path: Path, skipped: Skipped) -> Iterator[SavedRequest]:
        sites = {site.strip().lower() for site in self.sites}
        for entry in read_har(path, skipped):
            url = urlsplit(entry.request.url.lower())
            sites = sites or {url.netloc}
            if url.netloc in sites or url.hostname in sites:
                yield from_request(entry.place, entry.request, entry.started_at.timestamp())
            else:
                skipped.add(entry.place, f"not a request to {' or '.join(sorted(sites))} (--site chooses)")

    def _from_store(self, skipped: Skipped) -> Iterator[SavedRequest]:
        store = open_store(self.address)
        store.check()
        damaged: list[DamagedSegment] = []
        pool = self.pool
        for record in stored_records(store, damaged, sides=["BASE"], pool=pool, since=self.since, until=self.until):
            if self.pool is None and (record.parent or record.role == "recorder"):
                continue
            pool = pool or record.pool
            if record.pool != pool:
                raise NeoError(f"{self.address} holds the pools {pool} and {record.pool}: choose one with --pool")
            if record.request.withheld or record.request.cut:
                skipped.add(record.id, "the request's body was not stored whole")
            else:
                yield _without_masked_headers(record)
        for segment in damaged:
            skipped.add(segment.key, "a damaged segment")


def _from_lines(path: Path, skipped: Skipped) -> Iterator[SavedRequest]:
    try:
        for number, line in enumerate(saved_lines(file_content(path)), 1):
            place = f"{path.name} line {number}"
            try:
                if len(line) > _LONGEST_LINE:
                    raise ValueError(f"longer than {_LONGEST_LINE // 1024} KB")
                if request := parse_line(place, line):
                    yield request
            except ValueError as error:
                skipped.add(place, str(error))
    except BrokenStream as error:
        skipped.add(f"the rest of {path.name}", str(error))


def _without_masked_headers(record: Record) -> SavedRequest:
    """A token is no credential: sent as one, it would only get a 401 from both builds."""
    saved = from_request(record.id, record.request, record.started_at.timestamp())
    return saved._replace(
        headers=[
            (name, value)
            for name, value in saved.headers
            # A body is stored decoded.
            if name.lower() != b"content-encoding" and not TOKEN.search(value.decode())
        ]
    )
