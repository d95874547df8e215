"""Lets Neo's addons work on mitmproxy's own HTTP layer, where other addons may answer, change or stream a request.

Neo's layer hands over each piece of a body and names each failure. These two addons do that in its place.
"""

from collections.abc import Callable, Iterable

from mitmproxy import ctx, http

from neo.addons.base import Addon, guarded
from neo.http.framing import Piece, chunk
from neo.http.heads import RawHeaders, tokens
from neo.mitm.flow import Flow
from neo.mitm.mitmdump import needs_response_bodies


class AfterOtherAddons(Addon):
    """This addon runs last, so it sees each request as the application gets it."""

    @guarded
    def requestheaders(self, flow: Flow) -> None:
        if flow.on_mitmproxy_layer and flow.exchange:
            _drop_unless_sent_to_application(flow)
            if flow.request.stream:
                flow.request.stream = _Tee(flow.request, on_output=lambda data: _add_request_body(flow, data))

    @guarded
    def request(self, flow: Flow) -> None:
        if not (flow.on_mitmproxy_layer and flow.exchange):
            return
        _drop_unless_sent_to_application(flow)
        if not _was_streamed(flow.request):  # The head of a streamed request went out before other addons' hooks ran.
            flow.exchange.head = flow.request_head
        if (body := _unseen_body(flow.request)) is None:
            flow.exchange.drop("too_large")
        else:
            _add_request_body(flow, body, is_end=True)

    @guarded
    def responseheaders(self, flow: Flow) -> None:
        if not (flow.on_mitmproxy_layer and flow.response):
            return
        if not needs_response_bodies(ctx.master):
            flow.response.stream = True  # mitmproxy would buffer all of it, and an event stream never ends.
        if flow.exchange and flow.response.stream:
            flow.response.stream = _Tee(flow.response, on_input=lambda data: _add_response_body(flow, data))


class BeforeOtherAddons(Addon):
    """This addon runs first, so it sees each response as the application gave it."""

    @guarded
    def response(self, flow: Flow) -> None:
        if not (flow.on_mitmproxy_layer and flow.exchange and flow.response):
            return
        if (body := _unseen_body(flow.response)) is None:
            flow.exchange.drop("too_large")
        else:
            _add_response_body(flow, body, flow.response.trailers.fields if flow.response.trailers else ())

    @guarded
    def error(self, flow: Flow) -> None:
        if flow.on_mitmproxy_layer and flow.error:
            client_left = flow.error.msg.startswith("Client disconnected") or not flow.client_conn.connected
            flow.failure = "client_left" if client_left else "other"


class _Tee:
    """A `stream` function that lets Neo see the pieces, and still applies the one that another addon has set."""

    def __init__(
        self,
        message: http.Message,
        on_input: Callable[[bytes], None] = lambda data: None,
        on_output: Callable[[bytes], None] = lambda data: None,
    ) -> None:
        self.was_called = False
        self._transform = message.stream
        self._on_input = on_input
        self._on_output = on_output

    def __call__(self, data: bytes) -> Iterable[bytes] | bytes:
        self.was_called = True
        self._on_input(data)
        output = self._transform(data) if callable(self._transform) else data
        output = output if isinstance(output, bytes) else list(output)
        self._on_output(output if isinstance(output, bytes) else b"".join(output))
        return output


def _was_streamed(message: http.Message) -> bool:
    return isinstance(message.stream, _Tee) and message.stream.was_called


def _unseen_body(message: http.Message) -> bytes | None:
    """The part of the body that Neo has not seen. None if `stream_large_bodies` began to stream it halfway through."""
    return b"" if _was_streamed(message) else message.raw_content


def _drop_unless_sent_to_application(flow: Flow) -> None:
    """N+1 must not get a request that another addon has blocked, answered or sent to another server."""
    is_redirected = (flow.request.host, flow.request.port) != flow.client_conn.proxy_mode.address  # type: ignore[attr-defined]
    if flow.exchange and flow.exchange.needs_copy and (flow.response or flow.error or is_redirected):
        flow.exchange.drop("other_addon")


def _add_request_body(flow: Flow, content: bytes, *, is_end: bool = False) -> None:
    wire = content
    if tokens(flow.request.headers.fields, b"transfer-encoding"):  # mitmproxy has taken the chunk framing off.
        wire = (chunk(content) if content else b"") + (chunk(b"") if is_end else b"")
    if flow.on_request_body:
        flow.on_request_body(flow, Piece(wire, content, b""))


def _add_response_body(flow: Flow, content: bytes, trailers: RawHeaders = ()) -> None:
    if flow.on_response_body:
        flow.on_response_body(flow, Piece(content, content, b"", trailers))
