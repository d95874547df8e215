"""A request as a source holds it."""

from typing import NamedTuple
from urllib.parse import quote

from neo.http.heads import RawHeaders
from neo.http.urls import split_url
from neo.record import Headers, Request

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
    target = split_url(url.decode("latin-1")).target
    return quote(target, safe=_PRINTABLE, encoding="latin-1").encode()


def from_request(place: str, request: Request, at: float) -> SavedRequest:
    body = request.body_base64 or (request.body or "").encode()
    return SavedRequest(place, request.method, path_of(request.url.encode()), _raw(request.headers), body, at)


def _raw(headers: Headers) -> RawHeaders:
    return [(name.encode(), value.encode()) for name, value in headers]
