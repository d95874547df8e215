"""The mitmproxy layer that carries HTTP/1 between one client and the application, with no I/O.

It replaces mitmproxy's own HTTP layer, which is made for debugging: that one buffers bodies, takes a 103
for the final reply, answers `Expect` itself, and hangs on trailers. Here only heads are parsed. Bodies, 1xx replies and
upgraded connections pass as the bytes they came in, and a connection to the application serves one client only.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from mitmproxy.connection import ConnectionState, Server
from mitmproxy.flow import Error
from mitmproxy.net.http.http1 import assemble_response
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator, Layer
from mitmproxy.proxy.layers.http import _hooks as hooks

from neo.http.framing import Framing, request_framing, response_framing
from neo.http.heads import (
    MAX_HEAD_BYTES,
    SAFE_METHODS,
    HeadReader,
    HeadTooLarge,
    ProtocolError,
    RequestHead,
    is_event_stream,
    keeps_alive,
    parse_request,
    parse_response,
    values,
)
from neo.mitm.flow import ConnectError, DeliveryHook, Flow, error_response
from neo.record import Failure
from neo.wire.client import closed_early_message

Commands = CommandGenerator[None]
_FlowHook = (
    hooks.HttpRequestHeadersHook
    | hooks.HttpRequestHook
    | hooks.HttpResponseHeadersHook
    | hooks.HttpResponseHook
    | hooks.HttpErrorHook
)

_CLIENT_LEFT = "the client left before the reply ended"
_LINGER_SECONDS = 5
_HALF_CLOSED_SECONDS = 60


class FailureListener(Protocol):
    """The layer calls it for each request that fails."""

    def on_upstream_failure(self, error: str) -> None: ...

    def on_malformed_request(self, error: str) -> None: ...


@dataclass
class HeadTimedOut(events.Event):
    """The head that `unfinished_head` gave this number for has taken too long."""

    number: int


@dataclass
class Stream:
    """The state of one request and its response."""

    flow: Flow
    request_body: Framing
    response_body: Framing | None = None
    reused: bool = False
    """The connection to the application had served an earlier request."""
    sent_at: float = 0
    has_received: bool = False
    end_hook_fired: bool = False
    """The `response` or `error` hook has been fired."""
    closes_connection: bool = False
    client_closed: bool = False
    """The client's half-close was passed on to the application, which may take it for a disconnect."""
    received_after_close: bool = False
    """Part of the response arrived after that half-close."""


class Http1Layer(Layer):
    def __init__(self, context: Context, listener: FailureListener) -> None:
        super().__init__(context)
        self.call_hook: Callable[[str, Flow], None] | None = None
        """`neo proxy` sets it, as its addons never wait. In mitmdump each hook is a command, which may wait."""
        self.stopping = False
        """Tell the client with the next reply that the connection will close."""
        self.response_ends_at_close = False
        """A response with no length is in progress. A close must reset, or the response would look complete."""
        self._listener = listener
        self._client = context.client
        self._server = context.server
        self._requests = HeadReader()
        self._replies = HeadReader()
        self._stream: Stream | None = None
        self._tunnel = False
        self._closed = False
        self._client_finished = False
        self.received_at = 0.0
        """When the application last sent something."""
        self._heads_read = 0

    @property
    def should_pause_reading(self) -> bool:
        """Whether reading from the client should pause, because its data cannot be passed on yet."""
        return len(self._paused_event_queue) > 2 or len(self._requests.buffer) > 2 * MAX_HEAD_BYTES

    @property
    def flow_awaiting_response(self) -> Flow | None:
        """The flow whose latency is measured, while it waits for its final response."""
        stream = self._stream
        return stream.flow if stream and stream.flow.needs_all_hooks and stream.flow.response is None else None

    @property
    def is_idle(self) -> bool:
        return not (self._stream or self._tunnel or self._closed or self._requests.buffer)

    @property
    def unfinished_head(self) -> int | None:
        """While the rest of a request's head is waited for, a number that tells it from the connection's others."""
        return self._heads_read if self._requests.buffer and not (self._stream or self._tunnel) else None

    @property
    def is_open_ended(self) -> bool:
        """Whether a tunnel or an event stream is in progress."""
        if (stream := self._stream) and stream.response_body:
            return is_event_stream(stream.flow.response_head.headers, b"content-type")
        return self._tunnel and not self._closed

    @property
    def is_busy(self) -> bool:
        """Whether a request is in progress that will end by itself. A tunnel or an event stream will not."""
        return not (self._closed or self.is_open_ended or self.is_idle)

    def _handle_event(self, event: events.Event) -> Commands:
        if isinstance(event, events.DataReceived):
            if self._closed:
                return
            if self._tunnel:
                self.received_at = time.time()
                yield commands.SendData(self._server if event.connection is self._client else self._client, event.data)
            elif event.connection is self._client:
                yield from self._from_client(event.data)
            elif event.connection is self._server:
                yield from self._from_server(event.data)
        elif isinstance(event, events.ConnectionClosed):
            if event.connection is self._client:
                yield from self._on_client_closed()
            elif event.connection is self._server and not self._closed:
                yield from self._on_server_closed()
        elif isinstance(event, events.Wakeup):
            if self._closed or time.time() - self.received_at >= _HALF_CLOSED_SECONDS:
                yield from self._close()
            else:
                yield commands.RequestWakeup(_HALF_CLOSED_SECONDS)
        elif isinstance(event, HeadTimedOut) and event.number == self.unfinished_head:
            yield from self._fail("client_left", "the request's head did not end", 408)

    def _from_client(self, data: bytes) -> Commands:
        stream = self._stream
        try:
            if stream and not stream.request_body.done:
                stream.sent_at = time.time()
                yield commands.SendData(self._server, self._read_request_body(stream, data))
                yield from self._after_request_data(stream)
                return
            self._requests.buffer += data
            if stream is None and (head := self._requests.take_head()):
                yield from self._begin(head)
        except ProtocolError as error:
            status = 431 if isinstance(error, HeadTooLarge) else 400
            self._listener.on_malformed_request(str(error))
            yield from self._fail("client_left", f"the request is broken: {error}", status)

    def _begin(self, raw: bytes) -> Commands:
        self._heads_read += 1
        head = parse_request(raw)
        request_body = request_framing(head)
        flow = self._new_flow(head)
        stream = self._stream = Stream(
            flow, request_body, reused=self._server.connected, closes_connection=not keeps_alive(head)
        )
        yield from self._fire(hooks.HttpRequestHeadersHook, flow)
        if flow.refusal:
            raise ProtocolError(flow.refusal)
        body = b"" if request_body.done else self._read_request_body(stream, self._requests.take_rest())
        error = yield from self._send(stream, flow.request_head.to_bytes() + body)
        yield from self._after_request_data(stream)
        if error:
            yield from self._fail(error.failure, error)

    def _new_flow(self, head: RequestHead) -> Flow:
        flow = Flow(self._client, self._server, live=True)
        flow.request_head = head
        return flow

    def _send(self, stream: Stream, data: bytes) -> CommandGenerator[ConnectError | None]:
        if self._client.state is ConnectionState.CLOSED:
            return ConnectError.of("client_left", _CLIENT_LEFT)
        if not self._server.connected:
            stream.reused = False
            if self._server.timestamp_start is not None:
                yield commands.CloseConnection(self._server)
                self._server = stream.flow.server_conn = Server(address=self._server.address)
                if self.context.server.tls:  # Under mitmdump, a layer above holds TLS for the first connection only.
                    return ConnectError.of("reset", closed_early_message(began=False))
            self._replies.take_rest()
            if error := (yield commands.OpenConnection(self._server)):
                return error if isinstance(error, ConnectError) else ConnectError.of("refused", error)
        stream.sent_at = time.time()
        yield commands.SendData(self._server, data)
        return None

    def _read_request_body(self, stream: Stream, data: bytes) -> bytes:
        piece = stream.request_body.feed(data)
        self._requests.buffer += piece.rest
        if stream.flow.on_request_body:
            stream.flow.on_request_body(stream.flow, piece)
        return piece.wire

    def _after_request_data(self, stream: Stream) -> Commands:
        if stream.request_body.done:
            stream.flow.request.data.timestamp_end = stream.sent_at or time.time()
            if stream.flow.needs_all_hooks and not stream.end_hook_fired:
                yield from self._fire(hooks.HttpRequestHook, stream.flow, blocking=False)
            yield from self._finish(stream)

    def _from_server(self, data: bytes) -> Commands:
        stream = self._stream
        if stream is None or (stream.response_body and stream.response_body.done):
            yield from self._drop_server()  # Unexpected bytes must not be taken for the next reply.
            return
        stream.has_received, stream.received_after_close, self.received_at = True, stream.client_closed, time.time()
        head = b""
        try:
            if stream.response_body is None:
                self._replies.buffer += data
                head = yield from self._read_heads(stream)
                if not head:
                    return
                data = self._replies.take_rest()
            assert stream.response_body
            piece = stream.response_body.feed(data)
        except ProtocolError as error:
            stream.response_body = None if head else stream.response_body
            yield from self._fail("protocol", f"the reply is broken: {error}")
            return
        self.response_ends_at_close = stream.response_body.ends_at_close
        if stream.flow.before_response_ends and stream.response_body.done:
            stream.flow.before_response_ends(stream.flow, piece)
        # Head and body go in one write, because nginx can retry elsewhere only until it has the head.
        yield commands.SendData(self._client, head + piece.wire)
        if stream.flow.on_response_body:
            stream.flow.on_response_body(stream.flow, piece)
        if stream.response_body.done:
            yield from self._fire_end_hook(stream)
            if _opens_tunnel(stream.flow):
                yield from self._open_tunnel(piece.rest)
                return
            if piece.rest:
                yield from self._drop_server()
            yield from self._finish(stream)

    def _read_heads(self, stream: Stream) -> CommandGenerator[bytes]:
        """Passes on any 1xx, and returns the final head for the client once it is there."""
        flow = stream.flow
        while raw := self._replies.take_head():
            head = parse_response(raw)
            if head.status < 200 and head.status != 101:
                yield commands.SendData(self._client, head.to_bytes())
                continue
            if head.status == 101 and not values(flow.request.headers.fields, b"upgrade"):
                raise ProtocolError("it switches protocols unasked")
            response_body = response_framing(flow.request.data.method, head)
            flow.response_head = head
            stream.closes_connection = stream.closes_connection or response_body.ends_at_close or not keeps_alive(head)
            if flow.needs_all_hooks:
                yield from self._fire(hooks.HttpResponseHeadersHook, flow)
            if self.stopping and flow.response and not _opens_tunnel(flow):
                stream.closes_connection = True
                flow.response.headers["Connection"] = "close"
            stream.response_body = response_body
            return flow.response_head.to_bytes()
        return b""

    def _finish(self, stream: Stream) -> Commands:
        if not (stream.request_body.done and stream.response_body and stream.response_body.done):
            return
        self._stream = None
        if stream.closes_connection:
            yield from self._close()
        elif self._requests.buffer:
            yield from self._from_client(b"")
        if self._client_finished and self._stream is None:
            yield from self._close()

    def _open_tunnel(self, from_server: bytes) -> Commands:
        self._tunnel, self._stream = True, None
        yield commands.SendData(self._client, from_server)
        yield commands.SendData(self._server, self._requests.take_rest())

    def _on_client_closed(self) -> Commands:
        stream = self._stream
        gone = self._client.state is ConnectionState.CLOSED
        pipelined = bool(self._requests.buffer) and not gone
        self._client_finished = True
        if stream and not stream.request_body.done:
            yield from self._fire_end_hook(stream, "client_left", _CLIENT_LEFT)
        if gone or self._closed or not (stream or self._tunnel):
            yield from self._close()
            return
        # This may be only a half-close. It is passed on, and the application decides whether to answer.
        if not pipelined:
            if stream:
                stream.client_closed = True
            yield commands.CloseTcpConnection(self._server, half_close=True)
        yield commands.RequestWakeup(_HALF_CLOSED_SECONDS)

    def _on_server_closed(self) -> Commands:
        stream = self._stream
        if self._tunnel:
            yield from self._close()
        elif stream is None:
            yield from self._drop_server()
        elif stream.response_body and (
            stream.response_body.done or (stream.response_body.ends_at_close and not self._server.error)
        ):
            self.response_ends_at_close = False
            yield from self._fire_end_hook(stream)
            yield from self._close(linger=not stream.request_body.done)
        elif stream.has_received or not stream.reused or self._client_finished:
            yield from self._fail("reset", closed_early_message(began=stream.response_body is not None))
        # The application closed an idle connection just as the request went out.
        elif stream.flow.request.data.method in SAFE_METHODS and getattr(stream.request_body, "length", None) == 0:
            if error := (yield from self._send(stream, stream.flow.request_head.to_bytes())):
                yield from self._fail(error.failure, error)
        else:  # Sending it twice could do harm. The client sees what it would without a proxy, and decides.
            yield from self._fire_end_hook(stream, "reset", closed_early_message(began=False))
            yield from self._close()

    def _drop_server(self) -> Commands:
        yield commands.CloseConnection(self._server)
        if self.context.server.tls:
            yield from self._close()

    def _fail(self, failure: Failure, error: str, status: int = 502) -> Commands:
        if failure != "client_left":
            if self._client_finished:
                failure, error = "client_left", _CLIENT_LEFT
            else:
                self._listener.on_upstream_failure(error)
        yield from self._end_with_error(failure, error, status)

    def _end_with_error(self, failure: Failure, error: str, status: int = 502) -> Commands:
        stream = self._stream
        if stream is None:
            refusal = assemble_response(error_response(status))  # type: ignore[no-untyped-call]
            yield commands.SendData(self._client, refusal)
            yield from self._close(linger=True)
            return
        if stream.response_body is None:
            stream.flow.response, stream.flow.failure = error_response(status), stream.flow.failure or failure
            if stream.flow.needs_all_hooks:
                yield from self._fire(hooks.HttpResponseHeadersHook, stream.flow)
        yield from self._fire_end_hook(stream, failure, error)
        yield from self._send_own_response(stream)

    def _send_own_response(self, stream: Stream) -> Commands:
        """Send the proxy's own response unless the application's has begun, and close."""
        flow = stream.flow
        if flow.response and stream.response_body is None:
            flow.response.headers["Connection"] = "close"
            body = b"" if flow.request.data.method == b"HEAD" else flow.response.raw_content or b""
            yield commands.SendData(self._client, flow.response_head.to_bytes() + body)
        yield from self._close(linger=not stream.request_body.done)

    def _fire_end_hook(self, stream: Stream, failure: Failure | None = None, error: str = "") -> Commands:
        flow = stream.flow
        if flow.needs_all_hooks and not stream.end_hook_fired:
            if stream.client_closed and not failure:
                # An application may answer a client that left with an error, which N+1 has no reason to match.
                if stream.received_after_close:
                    yield DeliveryHook(flow)
                if not flow.delivered:
                    failure, error = "client_left", _CLIENT_LEFT
            stream.end_hook_fired, flow.live = True, False
            flow.on_request_body = flow.on_response_body = flow.before_response_ends = None
            if failure:
                flow.failure, flow.error = failure, Error(str(error))
            yield from self._fire(hooks.HttpErrorHook if failure else hooks.HttpResponseHook, flow, blocking=False)

    def _fire(self, kind: type[_FlowHook], flow: Flow, *, blocking: bool = True) -> Commands:
        if self.call_hook:
            self.call_hook(kind.name, flow)
        else:
            hook = kind(flow)
            hook.blocking = blocking
            yield hook

    def _close(self, *, linger: bool = False) -> Commands:
        if self._stream:
            yield from self._fire_end_hook(self._stream, "client_left", _CLIENT_LEFT)
        self._closed, self._stream = True, None
        self._requests.take_rest()
        yield commands.CloseConnection(self._server)
        if linger and not (self._client_finished or self.response_ends_at_close):
            # Closing on unread input resets the connection, and the client could lose the reply.
            yield commands.CloseTcpConnection(self._client, half_close=True)
            yield commands.RequestWakeup(_LINGER_SECONDS)
        else:
            yield commands.CloseConnection(self._client)


def _opens_tunnel(flow: Flow) -> bool:
    return flow.response is not None and flow.response.data.status_code == 101
