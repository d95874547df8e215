"""mitmproxy's flow, with what the relay and the addons tell each other."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from mitmproxy import http

from neo.record import Failure
from neo.wire.framing import Piece
from neo.wire.heads import RequestHead, ResponseHead

if TYPE_CHECKING:
    from neo.proxy.exchange import Exchange


class Flow(http.HTTPFlow):  # type: ignore[no-untyped-call]
    tagged = False
    """Every flow gets the `requestheaders` hook. Only a tagged one gets the later ones, which saves most of the CPU."""
    decided = False
    """A step has settled, and counted, whether the request is mirrored."""
    exchange: "Exchange | None" = None
    on_request_body: Callable[["Flow", Piece], None] | None = None
    on_response_body: Callable[["Flow", Piece], None] | None = None
    failure: Failure | None = None
    """The kind of `error`."""

    @property
    def request_head(self) -> RequestHead:
        data = self.request.data
        return RequestHead(data.method, data.path, data.headers.fields, data.http_version)

    @property
    def response_head(self) -> ResponseHead:
        assert self.response
        data = self.response.data
        return ResponseHead(data.status_code, data.reason, data.headers.fields, data.http_version)


# mitmproxy names a flow's type after its class, and its own addons look for this name.
Flow.type = http.HTTPFlow.type
