"""A Socket.IO connection over a WebSocket, with python-socketio's packet codec.

That library's own client hides why a connection failed, lets a call wait out its timeout on a dead connection,
and starts a task for every message.
"""

import json
from collections.abc import Callable
from typing import Any

from gevent.event import AsyncResult
from socketio import packet

from neo.load.client.websocket import Line
from neo.load.failure import DROPPED, Failure

# Engine.IO puts one of these before each text message.
_OPEN, _CLOSE, _PING, _PONG, _MESSAGE = "01234"
_HANDSHAKE = -1


class SocketIo:
    def __init__(self, line: Line, on_event: Callable[[str, Any], None], on_drop: Callable[[Failure], None]) -> None:
        self.end: Failure | None = None
        self._line, self._on_event, self._on_drop = line, on_event, on_drop
        self._waiting: dict[int, AsyncResult[Any]] = {}
        self._last_id = 0
        self._unfinished: packet.Packet | None = None
        line.listen(self._read, self._ended)
        try:
            self._await(_HANDSHAKE, None)
        except BaseException:
            line.close()
            raise

    def call(self, *arguments: Any) -> list[Any]:
        """Emits an event, and returns the arguments of its acknowledgement."""
        if self.end:
            raise Failure(str(self.end))
        self._last_id += 1
        answer: list[Any] = self._await(self._last_id, packet.Packet(packet.EVENT, list(arguments), id=self._last_id))
        return answer

    def close(self) -> None:
        self._line.close()

    def _await(self, id: int, request: packet.Packet | None) -> Any:
        answer = self._waiting[id] = AsyncResult()
        try:
            if request:
                self._send(request)
            return answer.get()
        finally:
            self._waiting.pop(id, None)

    def _send(self, message: packet.Packet) -> None:
        encoded = message.encode()
        text, *attachments = encoded if isinstance(encoded, list) else [encoded]
        for part in (_MESSAGE + text, *attachments):
            self._line.send(part)

    def _read(self, message: str | bytes) -> None:
        if isinstance(message, bytes):
            if self._unfinished and self._unfinished.add_attachment(message):
                self._take(self._unfinished)
                self._unfinished = None
        elif message[:1] == _MESSAGE:
            received = packet.Packet(encoded_packet=message[1:])
            if received.attachment_count:
                self._unfinished = received
            else:
                self._take(received)
        elif message[:1] == _PING:
            self._line.send(_PONG)
        elif message[:1] == _OPEN:
            terms = json.loads(message[1:])
            self._line.expect_traffic_every((terms["pingInterval"] + terms["pingTimeout"]) / 1000)
            self._send(packet.Packet(packet.CONNECT))
        elif message[:1] == _CLOSE:
            raise Failure(DROPPED)

    def _take(self, received: packet.Packet) -> None:
        kind = received.packet_type
        if kind in (packet.EVENT, packet.BINARY_EVENT):
            self._on_event(received.data[0], received.data[1] if len(received.data) > 1 else None)
        elif kind == packet.CONNECT_ERROR:
            raise Failure("the server refused the Socket.IO connection")
        elif kind == packet.DISCONNECT:
            raise Failure(DROPPED)
        elif answer := self._waiting.pop(_HANDSHAKE if kind == packet.CONNECT else received.id, None):
            answer.set(received.data or [])

    def _ended(self, failure: Failure, orderly: bool) -> None:
        self.end = failure
        if not self._waiting:
            self._on_drop(failure)
        for answer in self._waiting.values():
            answer.set_exception(Failure(str(failure)))
