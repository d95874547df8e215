"""The HTTP layer of a recorder that has a stub. For a copy's call it has no connection to the upstream at all."""

from collections.abc import Callable
from dataclasses import dataclass

from mitmproxy.connection import Server
from mitmproxy.proxy import commands
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator

from neo.http.heads import RequestHead, tokens
from neo.mitm.flow import ConnectError, Flow
from neo.mitm.http1_layer import Commands, FailureListener, Http1Layer, Stream
from neo.record import Failure


@dataclass
class StubHook(commands.StartHook):  # type: ignore[no-untyped-call]
    """Asks for the answer to a call whose request has ended. An addon sets `reply`, or the failure."""

    flow: Flow
    reply: bytes = b""
    failure: Failure = "other"
    error: str = "the stub gave no answer"

    def args(self) -> list["StubHook"]:
        return [self]


class StubLayer(Http1Layer):
    def __init__(self, context: Context, listener: FailureListener, is_stubbed: Callable[[RequestHead], bool]) -> None:
        """`is_stubbed` is asked before any addon runs, so that no fault in one can let a call through."""
        super().__init__(context, listener)
        self._is_stubbed = is_stubbed

    def _new_flow(self, head: RequestHead) -> Flow:
        flow = super()._new_flow(head)
        flow.is_stubbed = self._is_stubbed(head)
        return flow

    def _send(self, stream: Stream, data: bytes) -> CommandGenerator[ConnectError | None]:
        if not stream.flow.is_stubbed:
            return (yield from super()._send(stream, data))
        # mitmproxy drops what is sent to a connection that was never opened, and so the rest of the request's body.
        yield commands.CloseConnection(self._server)
        self._server = stream.flow.server_conn = Server(address=self._server.address)
        self._replies.take_rest()
        if not stream.request_body.done and b"100-continue" in tokens(stream.flow.request_head.headers, b"expect"):
            yield commands.SendData(self._client, b"HTTP/1.1 100 Continue\r\n\r\n")
        return None

    def _after_request_data(self, stream: Stream) -> Commands:
        yield from super()._after_request_data(stream)
        if not (stream.flow.is_stubbed and stream.request_body.done):
            return
        yield (hook := StubHook(stream.flow))
        if not hook.reply:
            yield from self._end_with_error(hook.failure, hook.error)
            return
        yield from self._from_server(hook.reply)
        if self._stream is stream:  # The reply has no length, so it ends with its connection.
            yield from self._on_server_closed()
