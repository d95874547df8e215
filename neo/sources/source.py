"""Yields the requests of a file of any kind, and tells a file from a store."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from neo.errors import NeoError
from neo.sources.file_kinds import KNOWN_KINDS, FileKind, kind_of, postman_kind
from neo.sources.saved_request import SavedRequest
from neo.sources.skipped import Skipped


def is_store(source: str) -> bool:
    return source.lower().startswith("s3://") or Path(source).is_dir()


@dataclass(frozen=True)
class Source:
    address: str
    sites: tuple[str, ...] = ()
    """The hosts whose requests are taken from a file. A page also calls the hosts of third parties."""
    postman_environment: Path | None = None

    def requests(self, skipped: Skipped) -> Iterator[SavedRequest]:
        path = Path(self.address)
        if not path.is_file():
            raise NeoError(f"{path} is not a file or a store. Neo reads {KNOWN_KINDS}")
        if (kind := kind_of(path)) is None:
            raise NeoError(f"{path} holds no request to send, because its kind is unknown. Neo reads {KNOWN_KINDS}")
        if self.postman_environment:
            kind = postman_kind(path, kind, self.postman_environment)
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
