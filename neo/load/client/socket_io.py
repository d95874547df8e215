"""A Socket.IO connection over a WebSocket, with python-socketio's packet codec.

That library's own client hides why a connection failed, lets a call wait out its timeout on a dead connection,
and starts a task for every message.
"""

import json
from collections.abc import Callable
from typing import Any

from gevent.event import AsyncResult
from socketio import packet

from neo.load.client.websocket import WebSocketConnection
from neo.load.failure import DROPPED, Failure

# Engine.IO puts one of these before each text message.
_OPEN, _CLOSE, _PING, _PONG, _MESSAGE = "01234"
_HANDSHAKE = -1


class SocketIo:
    def __init__(
        self, connection: WebSocketConnection, on_event: Callable[[str, Any], None], on_drop: Callable[[Failure], None]
    ) -> None:
        self.close_reason: Failure | None = None
        self._connection, self._on_event, self._on_drop = connection, on_event, on_drop
        self._waiting: dict[int, AsyncResult[Any]] = {}
        self._last_id = 0
        self._awaiting_attachments: packet.Packet | None = None
        connection.listen(self._on_message, self._on_close)
        try:
            self._wait_for_ack(_HANDSHAKE, None)
        except BaseException:
            connection.close()
            raise

    def call(self, *arguments: Any) -> list[Any]:
        """Emits an event, and returns the arguments of its acknowledgement."""
        if self.close_reason:
            raise Failure(str(self.close_reason))
        self._last_id += 1
        event = packet.Packet(packet.EVENT, list(arguments), id=self._last_id)
        answer: list[Any] = self._wait_for_ack(self._last_id, event)
        return answer

    def close(self) -> None:
        self._connection.close()

    def _wait_for_ack(self, id: int, request: packet.Packet | None) -> Any:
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
            self._connection.send(part)

    def _on_message(self, message: str | bytes) -> None:
        if isinstance(message, bytes):
            if self._awaiting_attachments and self._awaiting_attachments.add_attachment(message):
                self._on_packet(self._awaiting_attachments)
                self._awaiting_attachments = None
        elif message[:1] == _MESSAGE:
            received = packet.Packet(encoded_packet=message[1:])
            if received.attachment_count:
                self._awaiting_attachments = received
            else:
                self._on_packet(received)
        elif message[:1] == _PING:
            self._connection.send(_PONG)
        elif message[:1] == _OPEN:
            handshake = json.loads(message[1:])
            self._connection.set_idle_timeout((handshake["pingInterval"] + handshake["pingTimeout"]) / 1000)
            self._send(packet.Packet(packet.CONNECT))
        elif message[:1] == _CLOSE:
            raise Failure(DROPPED)

    def _on_packet(self, received: packet.Packet) -> None:
        kind = received.packet_type
        if kind in (packet.EVENT, packet.BINARY_EVENT):
            self._on_event(received.data[0], received.data[1] if len(received.data) > 1 else None)
        elif kind == packet.CONNECT_ERROR:
            raise Failure("the server refused the Socket.IO connection")
        elif kind == packet.DISCONNECT:
            raise Failure(DROPPED)
        elif answer := self._waiting.pop(_HANDSHAKE if kind == packet.CONNECT else received.id, None):
            answer.set(received.data or [])

    def _on_close(self, failure: Failure, closed_normally: bool) -> None:
        self.close_reason = failure
        if not self._waiting:
            self._on_drop(failure)
        for answer in self._waiting.values():
            answer.set_exception(Failure(str(failure)))
