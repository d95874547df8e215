"""A saved request with its reply, in the form that a record takes, and its conversions to a request to send."""

from datetime import UTC, datetime

import msgspec

from neo.http.heads import RawHeaders
from neo.http.urls import split_url
from neo.record import Request, Response, Withheld, text_headers
from neo.sources.saved_request import INCOMPLETE_BODY, SavedRequest, from_request

_NOT_SAVED = Withheld("not saved in the file", 0, digest="")


class Exchange(msgspec.Struct, frozen=True):
    place: str
    started_at: datetime
    duration_ms: float | None
    request: Request
    response: Response | None
    error: str | None
    """Why the client got no response. If this is None too, the file did not save the response."""
    visit: str = ""


def to_saved_request(exchange: Exchange) -> SavedRequest:
    request, response = exchange.request, exchange.response
    headers = [(name.encode(), value.encode()) for name, value in request.headers]
    status = response.status if response else None
    return from_request(exchange.place, request, headers, exchange.started_at.timestamp(), status)._replace(
        response=response,
        host=host_of(request.url),
        incomplete=INCOMPLETE_BODY if request.withheld else None,
        error=exchange.error,
        visit=exchange.visit,
    )


def to_exchange(saved: SavedRequest, default_time: float) -> Exchange:
    is_withheld = saved.incomplete == INCOMPLETE_BODY
    request = Request(
        method=saved.method,
        url=saved.origin + saved.path.decode(),
        headers=text_headers(saved.headers),
        body_base64=None if is_withheld else saved.body or None,
        withheld=_NOT_SAVED if is_withheld else None,
    )
    started_at = datetime.fromtimestamp(saved.timestamp or default_time, UTC)
    return Exchange(saved.place, started_at, saved.duration_ms, request, saved.response, saved.error)


def saved_response(status: int, headers: RawHeaders, body: bytes | None) -> Response:
    """`body` is as it was sent, or None if the file lacks some of it."""
    withheld = _NOT_SAVED if body is None else None
    return Response(status=status, headers=text_headers(headers), body_base64=body or None, withheld=withheld)


def host_of(url: str) -> str:
    """Return the URL's host with its port, and without a user and password."""
    return split_url(url.strip()).origin.partition("://")[2].rpartition("@")[2]
