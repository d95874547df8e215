"""What came back for a request: a response, or a failure."""

from dataclasses import dataclass

from neo.http.body_buffer import BodyBuffer
from neo.http.heads import RawHeaders, ResponseHead
from neo.record import Failure


@dataclass
class Reply:
    """It is filled in as the response arrives. After a `failure`, the head and the body may be incomplete."""

    body: BodyBuffer
    head: ResponseHead | None = None
    duration_ms: float | None = None
    """The time from sending the request to the first byte back. After a timeout, it is the time waited."""
    failure: Failure | None = None
    error: str | None = None
    """The failure in words."""
    out_of_sockets: bool = False
    """This host could not open a socket, so the failure says nothing about the server."""
    trailers: RawHeaders = ()
