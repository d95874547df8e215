"""A request as a source holds it."""

from typing import NamedTuple
from urllib.parse import quote

from neo.record import Headers, Request
from neo.wire import RawHeaders

_PRINTABLE = bytes(range(0x21, 0x7F))


class SavedRequest(NamedTuple):
    place: str
    """For messages: the file and line, or the mirror id."""
    method: str
    path: bytes
    """With its query, and without a host: where it goes is never the source's choice."""
    headers: RawHeaders = ()
    body: bytes = b""
    at: float | None = None
    """Unix time, where the source knows it."""


def path_of(url: bytes) -> bytes:
    """The path and query of a URL, with what a request line cannot hold escaped."""
    url = url.partition(b"#")[0]
    if not url.startswith(b"/"):
        rest = url.partition(b"://")[2]
        host = rest.partition(b"/")[0].partition(b"?")[0]
        url = b"/" + rest[len(host) :].removeprefix(b"/")
    return quote(url, safe=_PRINTABLE).encode()


def from_request(place: str, request: Request, at: float) -> SavedRequest:
    body = request.body_base64 or (request.body or "").encode()
    return SavedRequest(place, request.method, path_of(request.url.encode()), _raw(request.headers), body, at)


def _raw(headers: Headers) -> RawHeaders:
    return [(name.encode(), value.encode()) for name, value in headers]
