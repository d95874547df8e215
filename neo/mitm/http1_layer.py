"""The mitmproxy layer that carries HTTP/1 between one client and the application, with no I/O.

It stands in for mitmproxy's own HTTP layer, which is made for a debugging tool: that one buffers bodies, takes a 103
for the final reply, answers `Expect` itself, and hangs on trailers. Here only heads are parsed. Bodies, 1xx replies and
upgraded connections pass as the bytes they came in, and a connection to the application serves one client only.
"""

import time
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
    LARGEST_HEAD,
    SAFE_METHODS,
    HeadReader,
    HeadTooLarge,
    ProtocolError,
    is_event_stream,
    keeps_alive,
    parse_request,
    parse_response,
    values,
)
from neo.mitm.flow import ConnectError, DeliveryHook, Flow, own_response
from neo.record import Failure
from neo.wire.client import closed_early

Commands = CommandGenerator[None]

_CLIENT_LEFT = "the client left before the reply ended"
_LINGER_SECONDS = 5
_HALF_CLOSED_SECONDS = 60


class Witness(Protocol):
    """Is told of each request that fails."""

    def note_upstream_failure(self, error: str) -> None: ...

    def note_refusal(self, error: str) -> None: ...


@dataclass
class _Turn:
    """One request and its reply."""

    flow: Flow
    upload: Framing
    download: Framing | None = None
    reused: bool = False
    """The connection to the application had served an earlier request."""
    sent_at: float = 0
    heard: bool = False
    reported: bool = False
    """The addons have had `response` or `error`."""
    last: bool = False
    client_closed: bool = False
    """The application was told that the client has finished sending, and may take that for leaving."""
    heard_since: bool = False
    """Some of the reply went out after that."""


class Relay(Layer):
    def __init__(self, context: Context, witness: Witness) -> None:
        super().__init__(context)
        self.stopping = False
        """Tell the client with the next reply that the connection will close."""
        self.is_open_ended = False
        """A reply that only a close can end is unfinished, so a clean close would make it look whole."""
        self._witness = witness
        self._client = context.client
        self._server = context.server
        self._requests = HeadReader()
        self._replies = HeadReader()
        self._turn: _Turn | None = None
        self._tunnel = False
        self._closed = False
        self._client_finished = False
        self._heard_at = 0.0

    @property
    def is_full(self) -> bool:
        """More has come from the client than can be passed on yet."""
        return len(self._paused_event_queue) > 2 or len(self._requests.buffer) > 2 * LARGEST_HEAD

    @property
    def flow_to_time(self) -> Flow | None:
        """The tagged flow that waits for its final reply."""
        turn = self._turn
        return turn.flow if turn and turn.flow.tagged and turn.flow.response is None else None

    @property
    def is_idle(self) -> bool:
        return not (self._turn or self._tunnel or self._closed or self._requests.buffer)

    @property
    def is_busy(self) -> bool:
        """A request is under way that will end by itself."""
        if self._closed or self._tunnel:
            return False
        if self._turn is None:
            return bool(self._requests.buffer)
        return not (self._turn.download and is_event_stream(self._turn.flow.response_head.headers, b"content-type"))

    def _handle_event(self, event: events.Event) -> Commands:
        if isinstance(event, events.DataReceived):
            if self._closed:
                return
            if self._tunnel:
                self._heard_at = time.time()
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
            if self._closed or time.time() - self._heard_at >= _HALF_CLOSED_SECONDS:
                yield from self._close()
            else:
                yield commands.RequestWakeup(_HALF_CLOSED_SECONDS)

    def _from_client(self, data: bytes) -> Commands:
        turn = self._turn
        try:
            if turn and not turn.upload.done:
                turn.sent_at = time.time()
                yield commands.SendData(self._server, self._read_upload(turn, data))
                yield from self._after_upload(turn)
                return
            self._requests.buffer += data
            if turn is None and (head := self._requests.take_head()):
                yield from self._begin(head)
        except ProtocolError as error:
            status = 431 if isinstance(error, HeadTooLarge) else 400
            self._witness.note_refusal(str(error))
            yield from self._fail("client_left", f"the request is broken: {error}", status)

    def _begin(self, raw: bytes) -> Commands:
        head = parse_request(raw)
        upload = request_framing(head)
        flow = Flow(self._client, self._server, live=True)
        flow.request_head = head
        turn = self._turn = _Turn(flow, upload, reused=self._server.connected, last=not keeps_alive(head))
        yield hooks.HttpRequestHeadersHook(flow)
        if flow.response or flow.error:  # Under mitmdump, another addon may refuse the request.
            yield from self._end_early(turn)
            return
        body = b"" if upload.done else self._read_upload(turn, self._requests.take_rest())
        error = yield from self._send(turn, flow.request_head.to_bytes() + body)
        yield from self._after_upload(turn)
        if error:
            yield from self._fail(error.failure, error)

    def _send(self, turn: _Turn, data: bytes) -> CommandGenerator[ConnectError | None]:
        if self._client.state is ConnectionState.CLOSED:
            return ConnectError.of("client_left", _CLIENT_LEFT)
        if not self._server.connected:
            turn.reused = False
            if self._server.timestamp_start is not None:
                yield commands.CloseConnection(self._server)
                self._server = turn.flow.server_conn = Server(address=self._server.address)
                if self.context.server.tls:  # Under mitmdump, a layer above holds TLS for the first connection only.
                    return ConnectError.of("reset", closed_early(began=False))
            self._replies.take_rest()
            if error := (yield commands.OpenConnection(self._server)):
                return error if isinstance(error, ConnectError) else ConnectError.of("refused", error)
        turn.sent_at = time.time()
        yield commands.SendData(self._server, data)
        return None

    def _read_upload(self, turn: _Turn, data: bytes) -> bytes:
        piece = turn.upload.feed(data)
        self._requests.buffer += piece.rest
        if turn.flow.on_request_body:
            turn.flow.on_request_body(turn.flow, piece)
        return piece.wire

    def _after_upload(self, turn: _Turn) -> Commands:
        if turn.upload.done:
            turn.flow.request.timestamp_end = turn.sent_at or time.time()
            if turn.flow.tagged and not turn.reported:
                yield _unawaited(hooks.HttpRequestHook(turn.flow))
            yield from self._finish(turn)

    def _from_server(self, data: bytes) -> Commands:
        turn = self._turn
        if turn is None or (turn.download and turn.download.done):
            yield from self._drop_server()  # Bytes that nobody asked for must not be taken for the next reply.
            return
        turn.heard, turn.heard_since, self._heard_at = True, turn.client_closed, time.time()
        head = b""
        try:
            if turn.download is None:
                self._replies.buffer += data
                head = yield from self._read_heads(turn)
                if not head:
                    return
                data = self._replies.take_rest()
            assert turn.download
            piece = turn.download.feed(data)
        except ProtocolError as error:
            turn.download = None if head else turn.download
            yield from self._fail("protocol", f"the reply is broken: {error}")
            return
        self.is_open_ended = turn.download.ends_at_close
        # One write: a front can still retry a request elsewhere until it has the head.
        yield commands.SendData(self._client, head + piece.wire)
        if turn.flow.on_response_body:
            turn.flow.on_response_body(turn.flow, piece)
        if turn.download.done:
            yield from self._report(turn)
            if _opens_tunnel(turn.flow):
                yield from self._open_tunnel(piece.rest)
                return
            if piece.rest:
                yield from self._drop_server()
            yield from self._finish(turn)

    def _read_heads(self, turn: _Turn) -> CommandGenerator[bytes]:
        """Passes on any 1xx, and returns the final head for the client once it is there."""
        flow = turn.flow
        while raw := self._replies.take_head():
            head = parse_response(raw)
            if head.status < 200 and head.status != 101:
                yield commands.SendData(self._client, head.to_bytes())
                continue
            if head.status == 101 and not values(flow.request.headers.fields, b"upgrade"):
                raise ProtocolError("it switches protocols unasked")
            download = response_framing(flow.request.data.method, head)
            flow.response_head = head
            turn.last = turn.last or download.ends_at_close or not keeps_alive(head)
            if flow.tagged:
                yield hooks.HttpResponseHeadersHook(flow)
            if self.stopping and flow.response and not _opens_tunnel(flow):
                turn.last = True
                flow.response.headers["Connection"] = "close"
            turn.download = download
            return flow.response_head.to_bytes()
        return b""

    def _finish(self, turn: _Turn) -> Commands:
        if not (turn.upload.done and turn.download and turn.download.done):
            return
        self._turn = None
        if turn.last:
            yield from self._close()
        elif self._requests.buffer:
            yield from self._from_client(b"")
        if self._client_finished and self._turn is None:
            yield from self._close()

    def _open_tunnel(self, from_server: bytes) -> Commands:
        self._tunnel, self._turn = True, None
        yield commands.SendData(self._client, from_server)
        yield commands.SendData(self._server, self._requests.take_rest())

    def _on_client_closed(self) -> Commands:
        turn = self._turn
        gone = self._client.state is ConnectionState.CLOSED
        pipelined = bool(self._requests.buffer) and not gone
        self._client_finished = True
        if turn and not turn.upload.done:
            yield from self._report(turn, "client_left", _CLIENT_LEFT)
        if gone or self._closed or not (turn or self._tunnel):
            yield from self._close()
            return
        # It may only have finished sending. The application sees the same, and decides whether to answer.
        if not pipelined:
            if turn:
                turn.client_closed = True
            yield commands.CloseTcpConnection(self._server, half_close=True)
        yield commands.RequestWakeup(_HALF_CLOSED_SECONDS)

    def _on_server_closed(self) -> Commands:
        turn = self._turn
        if self._tunnel:
            yield from self._close()
        elif turn is None:
            yield from self._drop_server()
        elif turn.download and (turn.download.done or (turn.download.ends_at_close and not self._server.error)):
            self.is_open_ended = False
            yield from self._report(turn)
            yield from self._close(linger=not turn.upload.done)
        elif turn.heard or not turn.reused or self._client_finished:
            yield from self._fail("reset", closed_early(began=turn.download is not None))
        # The application closed an idle connection just as the request went out.
        elif turn.flow.request.data.method in SAFE_METHODS and getattr(turn.upload, "length", None) == 0:
            if error := (yield from self._send(turn, turn.flow.request_head.to_bytes())):
                yield from self._fail(error.failure, error)
        else:  # Sending it twice could do harm. The client sees what it would without a proxy, and decides.
            yield from self._report(turn, "reset", closed_early(began=False))
            yield from self._close()

    def _drop_server(self) -> Commands:
        yield commands.CloseConnection(self._server)
        if self.context.server.tls:
            yield from self._close()

    def _fail(self, failure: Failure, error: str, status: int = 502) -> Commands:
        turn = self._turn
        if failure != "client_left":
            if self._client_finished:
                failure, error = "client_left", _CLIENT_LEFT
            else:
                self._witness.note_upstream_failure(error)
        if turn is None:
            refusal = assemble_response(own_response(status))  # type: ignore[no-untyped-call]
            yield commands.SendData(self._client, refusal)
            yield from self._close(linger=True)
            return
        if turn.download is None:
            turn.flow.response, turn.flow.failure = own_response(status), turn.flow.failure or failure
            if turn.flow.tagged:
                yield hooks.HttpResponseHeadersHook(turn.flow)
        yield from self._report(turn, failure, error)
        yield from self._end_early(turn)

    def _end_early(self, turn: _Turn) -> Commands:
        """Sends the proxy's own answer, unless the application's has begun."""
        flow = turn.flow
        if flow.response and turn.download is None:
            flow.response.headers["Connection"] = "close"
            body = b"" if flow.request.data.method == b"HEAD" else flow.response.raw_content or b""
            yield commands.SendData(self._client, flow.response_head.to_bytes() + body)
        yield from self._close(linger=not turn.upload.done)

    def _report(self, turn: _Turn, failure: Failure | None = None, error: str = "") -> Commands:
        flow = turn.flow
        if flow.tagged and not turn.reported:
            if turn.client_closed and not failure:
                # An application may answer a client that left with an error, which N+1 has no reason to match.
                if turn.heard_since:
                    yield DeliveryHook(flow)
                if not flow.delivered:
                    failure, error = "client_left", _CLIENT_LEFT
            turn.reported, flow.live = True, False
            flow.on_request_body = flow.on_response_body = None
            if failure:
                flow.failure, flow.error = failure, Error(str(error))
            yield _unawaited(hooks.HttpErrorHook(flow) if failure else hooks.HttpResponseHook(flow))

    def _close(self, *, linger: bool = False) -> Commands:
        if self._turn:
            yield from self._report(self._turn, "client_left", _CLIENT_LEFT)
        self._closed, self._turn = True, None
        self._requests.take_rest()
        yield commands.CloseConnection(self._server)
        if linger and not (self._client_finished or self.is_open_ended):
            # Closing on unread input resets the connection, and the client could lose the reply.
            yield commands.CloseTcpConnection(self._client, half_close=True)
            yield commands.RequestWakeup(_LINGER_SECONDS)
        else:
            yield commands.CloseConnection(self._client)


def _opens_tunnel(flow: Flow) -> bool:
    return flow.response is not None and flow.response.status_code == 101


def _unawaited(hook: commands.StartHook) -> commands.StartHook:
    hook.blocking = False
    return hook
