"""Yields the requests of a source, which is a store or a file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from neo.errors import NeoError
from neo.sources.file_kinds import KNOWN_KINDS, FileKind, kind_of
from neo.sources.postman import read_collection
from neo.sources.saved_request import SavedRequest
from neo.sources.skipped import Skipped
from neo.sources.store import read_store


def is_store(source: str) -> bool:
    return source.lower().startswith("s3://") or Path(source).is_dir()


@dataclass(frozen=True)
class Source:
    address: str
    sites: tuple[str, ...] = ()
    """The hosts whose requests are taken from a file. A page also calls the hosts of third parties."""
    pool: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    postman_environment: Path | None = None

    def requests(self, skipped: Skipped) -> Iterator[SavedRequest]:
        path = Path(self.address)
        if is_store(self.address):
            return read_store(self.address, skipped, pool=self.pool, since=self.since, until=self.until)
        if not path.is_file():
            raise NeoError(f"{path} is not a file or a store. Neo reads {KNOWN_KINDS}")
        if self.since:
            raise NeoError(f"--last selects records of a store, and {path} is a file: leave it out")
        if (kind := kind_of(path)) is None:
            raise NeoError(f"{path} holds no request to send, because its kind is unknown. Neo reads {KNOWN_KINDS}")
        if self.postman_environment:
            if kind.requests is not read_collection:
                raise NeoError(f"{path} is not a Postman collection: leave out --postman-environment")
            kind = kind._replace(requests=partial(read_collection, environment=self.postman_environment))
        return self._from_file(path, kind, skipped)

    def _from_file(self, path: Path, kind: FileKind, skipped: Skipped) -> Iterator[SavedRequest]:
        sites = {site.strip().lower() for site in self.sites}
        for saved in kind.requests(path, skipped):
            host = saved.host.lower()
            if host and not sites and kind.has_third_parties:
                sites = {host}
            if host and sites and sites.isdisjoint((host, re.sub(r":\d*$", "", host).strip("[]"))):
                skipped.add(saved.place, f"not a request to {' or '.join(sorted(sites))} (--site chooses)")
            elif saved.incomplete:
                skipped.add(saved.place, saved.incomplete)
            else:
                yield saved
