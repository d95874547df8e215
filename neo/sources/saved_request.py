"""The request that every kind of source yields."""

import re
from typing import NamedTuple

from neo.http.heads import RawHeaders
from neo.http.urls import split_url
from neo.record import Request, Response

INCOMPLETE_BODY = "the request's body was not stored whole"
_UNPRINTABLE = re.compile(rb"[^\x21-\x7e]")


class SavedRequest(NamedTuple):
    place: str
    """Where the request was found, for messages: the file and line, or the mirror id."""
    method: str
    path: bytes
    """The path with its query. It has no host, because a source never chooses where a request is sent."""
    headers: RawHeaders = ()
    body: bytes = b""
    timestamp: float | None = None
    """The Unix time of the request, if the source has it."""
    status: int | None = None
    """The status that the request got when it was recorded, if the source has it."""
    response: Response | None = None
    """The unmasked reply, if the file has it."""
    origin: str = ""
    """The scheme and host that the request went to, if the source has them."""
    visit: str = ""
    """Tells apart the visits of a store, or of its export. Any other file is one visit."""
    masked_headers: tuple[str, ...] = ()
    """The names of the headers that were dropped, because their values are masked."""
    host: str = ""
    """The host that the request went to, perhaps with its port, if a file has it. `--site` chooses by it."""
    incomplete: str | None = None
    """Why the request cannot be sent as it was. It still counts as a test for `--covered-by`."""
    duration_ms: float | None = None
    error: str | None = None
    """Why the request got no reply, if the file says that it got none."""


def request_target(url: bytes) -> bytes:
    """Return the path and query of a URL. Bytes that a request line cannot hold are percent-encoded."""
    target = split_url(url.decode("latin-1")).target.encode("latin-1")
    return _UNPRINTABLE.sub(lambda found: b"%%%02X" % ord(found[0]), target)


def from_request(
    place: str, request: Request, headers: RawHeaders, timestamp: float, status: int | None
) -> SavedRequest:
    body = request.body_base64 or (request.body or "").encode()
    path, origin = request_target(request.url.encode()), split_url(request.url).origin
    return SavedRequest(place, request.method, path, headers, body, timestamp, status, origin=origin)
