"""mitmproxy's flow, with what the relay and the addons tell each other."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import TYPE_CHECKING

from mitmproxy import http
from mitmproxy.proxy.commands import StartHook

from neo.http.framing import Piece
from neo.http.heads import RequestHead, ResponseHead
from neo.record import Failure

if TYPE_CHECKING:
    from neo.capture.exchange import Exchange


class ConnectError(str):
    """mitmproxy passes on why a connection failed as text; this text also knows its kind."""

    failure: Failure

    @classmethod
    def of(cls, failure: Failure, words: str) -> "ConnectError":
        error = cls(words)
        error.failure = failure
        return error


# mitmproxy checks the type of every field of every message, which took a ninth of a worker's CPU time.
class _RequestData(http.RequestData):
    def __post_init__(self) -> None:
        pass


class _ResponseData(http.ResponseData):
    def __post_init__(self) -> None:
        pass


class Flow(http.HTTPFlow):  # type: ignore[no-untyped-call]
    tagged = False
    """Every flow gets the `requestheaders` hook. Only a tagged one gets the later ones, which saves most of the CPU."""
    decided = False
    """A step has settled, and counted, whether the request is mirrored."""
    exchange: "Exchange | None" = None
    on_request_body: Callable[["Flow", Piece], None] | None = None
    on_response_body: Callable[["Flow", Piece], None] | None = None
    reply_arrived_at: float | None = None
    failure: Failure | None = None
    """The kind of `error`."""
    delivered = False
    """The answer to `DeliveryHook`."""

    @property
    def request_head(self) -> RequestHead:
        data = self.request.data
        return RequestHead(data.method, data.path, data.headers.fields, data.http_version)

    @request_head.setter
    def request_head(self, head: RequestHead) -> None:
        host, port = self.server_conn.address or ("", 0)
        scheme = b"https" if self.client_conn.tls else b"http"
        headers = http.Headers(head.headers)
        self.request = http.Request.__new__(http.Request)
        self.request.data = _RequestData(
            head.version, headers, None, None, time.time(), None, host, port, head.method, scheme, b"", head.path
        )

    @property
    def response_head(self) -> ResponseHead:
        assert self.response
        data = self.response.data
        return ResponseHead(data.status_code, data.reason, data.headers.fields, data.http_version)

    @response_head.setter
    def response_head(self, head: ResponseHead) -> None:
        self.response = http.Response.__new__(http.Response)
        arrived_at = self.reply_arrived_at or time.time()
        self.response.data = _ResponseData(
            head.version, http.Headers(head.headers), None, None, arrived_at, None, head.status, head.reason
        )


# mitmproxy names a flow's type after its class, and its own addons look for this name.
Flow.type = http.HTTPFlow.type


@dataclass
class DeliveryHook(StartHook):  # type: ignore[no-untyped-call]
    """Asks whether a client that had finished sending took its reply. Under mitmdump, nothing answers."""

    flow: Flow


def own_response(status: int) -> http.Response:
    """It names no cause and no software: a stranger may read it."""
    headers = {"Content-Type": "text/plain", "Connection": "close"}
    return http.Response.make(status, f"{status} {HTTPStatus(status).phrase}\n", headers)
