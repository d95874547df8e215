"""Lists the kinds of file that hold saved requests. A file is known by its content, so no flag names its kind."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from neo.errors import NeoError
from neo.sources.exchange import Exchange, to_exchange
from neo.sources.goreplay import is_goreplay, read_goreplay
from neo.sources.har import is_har, read_har, read_har_requests
from neo.sources.logs.log_file import is_log, is_url_list, read_log, read_url_list
from neo.sources.mitmproxy_flows import is_flow_file, read_flows
from neo.sources.postman import is_collection, read_collection, read_examples
from neo.sources.saved_request import SavedRequest
from neo.sources.skipped import Skipped

_ReadRequests = Callable[[Path, Skipped], Iterable[SavedRequest]]


class FileKind(NamedTuple):
    name: str
    matches: Callable[[Path], bool]
    requests: _ReadRequests
    exchanges: Callable[[Path, Skipped], Iterable[Exchange]] | None = None
    """Only a kind that can hold replies has this."""
    has_third_parties: bool = False
    """It is recorded at the client, which also calls other sites. By default only the first site is replayed."""


def _exchanges(read: _ReadRequests, path: Path, skipped: Skipped) -> Iterator[Exchange]:
    """A request without a time takes the file's, so that a second import gives the same records."""
    modified = path.stat().st_mtime
    return (to_exchange(saved, modified) for saved in read(path, skipped))


# The first that matches reads the file. Those with replies come first, since a reply's body may look like anything.
KINDS = (
    FileKind("HAR files and Playwright's zips", is_har, read_har_requests, read_har, has_third_parties=True),
    FileKind(
        "mitmproxy's flow files", is_flow_file, read_flows, partial(_exchanges, read_flows), has_third_parties=True
    ),
    FileKind(
        "Postman collections",
        is_collection,
        read_collection,
        partial(_exchanges, read_examples),
        has_third_parties=True,
    ),
    FileKind("GoReplay's captures", is_goreplay, read_goreplay, partial(_exchanges, read_goreplay)),
    FileKind("lists of URLs", is_url_list, read_url_list),
    FileKind(
        "access logs (common, combined, nginx's JSON, Caddy, Traefik, Envoy, Istio, AWS ALB and CloudFront, "
        "also in Docker's JSON lines)",
        is_log,
        read_log,
    ),
)
KINDS_WITH_REPLIES = tuple(kind for kind in KINDS if kind.exchanges)
KNOWN_KINDS = ", ".join(kind.name for kind in KINDS)


def kind_of(path: Path, kinds: Iterable[FileKind] = KINDS) -> FileKind | None:
    return next((kind for kind in kinds if kind.matches(path)), None)


def postman_kind(path: Path, kind: FileKind | None, environment: Path) -> FileKind:
    """Return the kind that reads this collection with the variables of an environment."""
    if kind is None or kind.requests is not read_collection:
        raise NeoError(f"{path} is not a Postman collection: leave out --postman-environment")
    return kind._replace(
        requests=partial(read_collection, environment=environment),
        exchanges=partial(_exchanges, partial(read_examples, environment=environment)),
    )
