"""mitmproxy's flow, extended with the fields that Neo's HTTP layer and addons share."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import cast

from mitmproxy import http
from mitmproxy.proxy.commands import StartHook

from neo.capture.exchange import Exchange
from neo.http.faults import Fault
from neo.http.framing import Piece
from neo.http.heads import RawHeaders, RequestHead, ResponseHead
from neo.record import Failure


class ConnectError(str):
    """The message of a failed connection, with its kind. It is a string because mitmproxy passes it on as one."""

    failure: Failure

    @classmethod
    def of(cls, failure: Failure, message: str) -> "ConnectError":
        error = cls(message)
        error.failure = failure
        return error


# mitmproxy checks the type of every field of every message, which took a ninth of a worker's CPU time.
class _RequestData(http.RequestData):
    def __post_init__(self) -> None:
        pass


class _ResponseData(http.ResponseData):
    def __post_init__(self) -> None:
        pass


def _headers(fields: RawHeaders) -> http.Headers:
    """mitmproxy's constructor would check each field too, and copy them without their index."""
    headers = http.Headers.__new__(http.Headers)
    headers.fields = fields if isinstance(fields, tuple) else tuple(fields)
    return headers


class Flow(http.HTTPFlow):  # type: ignore[no-untyped-call]
    needs_all_hooks = False
    """Neo's HTTP layer fires only `requestheaders` unless this is set. Skipping the rest saves most of the CPU."""
    on_mitmproxy_layer = False
    """The flow runs on mitmproxy's own HTTP layer, and not on Neo's."""
    refusal: str | None = None
    """Why an addon refuses the request. Neo's HTTP layer then answers 400."""
    is_stubbed = False
    """The stub answers the request, and the upstream never gets it."""
    exchange: Exchange | None = None
    """It is set if the request is being recorded."""
    on_request_body: Callable[["Flow", Piece], None] | None = None
    on_response_body: Callable[["Flow", Piece], None] | None = None
    before_response_ends: Callable[["Flow", Piece], None] | None = None
    """It gets the last piece of the body before the client does. `on_response_body` gets each piece afterwards."""
    reply_arrived_at: float | None = None
    failure: Failure | None = None
    """The kind of `error`."""
    delivered = False
    """The answer to `DeliveryHook`."""
    _response_faults: tuple[Fault, ...] = ()

    @classmethod
    def adopt(cls, flow: http.HTTPFlow) -> None:
        """Turn a flow of mitmproxy's own layer into one of this class. All of the fields above have defaults."""
        flow.__class__ = cls
        cast(Flow, flow).on_mitmproxy_layer = True

    @property
    def client_scheme(self) -> str:
        return "https" if self.client_conn.tls else "http"

    @property
    def request_head(self) -> RequestHead:
        data = self.request.data
        return RequestHead(data.method, data.path, data.headers.fields, data.http_version)

    @request_head.setter
    def request_head(self, head: RequestHead) -> None:
        host, port = self.server_conn.address or ("", 0)
        scheme = self.client_scheme.encode()
        headers = _headers(head.headers)
        self.request = http.Request.__new__(http.Request)
        self.request.data = _RequestData(
            head.version, headers, None, None, time.time(), None, host, port, head.method, scheme, b"", head.path
        )

    @property
    def response_head(self) -> ResponseHead:
        assert self.response
        data = self.response.data
        return ResponseHead(
            data.status_code, data.reason, data.headers.fields, data.http_version, self._response_faults
        )

    @response_head.setter
    def response_head(self, head: ResponseHead) -> None:
        self.response = http.Response.__new__(http.Response)
        self._response_faults = head.faults
        arrived_at = self.reply_arrived_at or time.time()
        self.response.data = _ResponseData(
            head.version, _headers(head.headers), None, None, arrived_at, None, head.status, head.reason
        )


# mitmproxy names a flow's type after its class, and its own addons look for this name.
Flow.type = http.HTTPFlow.type


@dataclass
class DeliveryHook(StartHook):  # type: ignore[no-untyped-call]
    """Asks whether a client that has half-closed its connection received the reply. mitmdump never answers it."""

    flow: Flow


def error_response(status: int) -> http.Response:
    """The proxy's own error page. It names no cause and no software, because any client may read it."""
    headers = {"Content-Type": "text/plain", "Connection": "close"}
    return http.Response.make(status, f"{status} {HTTPStatus(status).phrase}\n", headers)
