"""A WebSocket connection with a background reader, and the `WebSocket` that `client.websocket(path)` returns."""

import contextlib
import json
import socket
from collections.abc import Callable
from typing import Any, Self
from urllib.parse import urlsplit

import gevent
import websocket
from gevent.queue import Queue

from neo.load.client.http import HttpSession
from neo.load.client.network import NETWORK_ERRORS, Deadline, tls_context, to_failure
from neo.load.failure import DROPPED, Failure
from neo.load.timing import StepTimer

# The library has one jar for the whole process, and would send one client's cookies for all the others.
websocket._handshake.CookieJar.add = lambda set_cookie: None  # type: ignore[method-assign]

_MAX_UNREAD_MESSAGES = 1000


class WebSocketConnection:
    """Reads all the time, so that pings are answered and a drop is seen even while the client thinks."""

    def __init__(
        self, http: HttpSession, url: str, headers: dict[str, str], subprotocols: list[str] | None = None
    ) -> None:
        parts = urlsplit(url)
        secure = parts.scheme == "https"
        # The socket is opened here, because the library would use the environment's proxy. The HTTP client does not.
        stream = socket.create_connection((parts.hostname, parts.port or (443 if secure else 80)))
        try:
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if secure:
                stream = tls_context(http.plan.insecure).wrap_socket(stream, server_hostname=parts.hostname)
            self._socket = websocket.WebSocket(skip_utf8_validation=True)
            self._socket.connect(  # type: ignore[no-untyped-call]
                "ws" + url[4:],
                socket=stream,
                header={"User-Agent": "neo-load"} | headers,
                cookie=http.cookie_for(url),
                suppress_origin="Origin" in headers,
                subprotocols=subprotocols,
                redirect_limit=0,
            )
        except websocket.WebSocketException:
            stream.close()
            if status := self._socket.getstatus():  # The library's error for a redirect does not hold the status.
                raise Failure(f"HTTP {status}", status) from None
            raise
        except BaseException:
            stream.close()
            raise
        self._reader: gevent.Greenlet[..., None] | None = None

    def listen(self, on_message: Callable[[str | bytes], None], on_close: Callable[[Failure, bool], None]) -> None:
        """Start reading. `on_close` is told why the server closed the connection, and whether it closed normally."""
        self._reader = gevent.spawn(self._read, on_message, on_close)

    def _read(self, on_message: Callable[[str | bytes], None], on_close: Callable[[Failure, bool], None]) -> None:
        failure, closed_normally = Failure(DROPPED), False
        try:
            while (frame := self._socket.recv_data())[0] != websocket.ABNF.OPCODE_CLOSE:
                on_message(frame[1].decode() if frame[0] == websocket.ABNF.OPCODE_TEXT else frame[1])
            closed_normally = frame[1][:2] in (b"", websocket.STATUS_NORMAL.to_bytes(2))
        except Failure as error:
            failure = error
        except (*NETWORK_ERRORS, ValueError, LookupError, TypeError) as error:
            failure = to_failure(error)
        self._socket.shutdown()  # type: ignore[no-untyped-call]
        on_close(failure, closed_normally)

    def set_idle_timeout(self, seconds: float) -> None:
        self._socket.settimeout(seconds)

    def send(self, message: str | bytes) -> None:
        self._socket.send(
            message, websocket.ABNF.OPCODE_TEXT if isinstance(message, str) else websocket.ABNF.OPCODE_BINARY
        )

    def close(self) -> None:
        if self._reader:
            self._reader.kill()
        with contextlib.suppress(Failure), Deadline(1):
            self._socket.send_close()
        self._socket.shutdown()  # type: ignore[no-untyped-call]


class WebSocket:
    """A plain WebSocket. It closes with its `with` block, or when the client leaves."""

    def __init__(self, connection: WebSocketConnection, name: str, timer: StepTimer, timeout: float) -> None:
        self._connection, self._name, self._timer, self._timeout = connection, name, timer, timeout
        self._unread: Queue[str | bytes | Failure] = Queue()
        self._close_reason: Failure | None = None
        self._waiting = 0
        connection.listen(self._on_message, self._on_close)

    @property
    def is_open(self) -> bool:
        return self._close_reason is None

    def send(self, message: Any, *, name: str | None = None) -> None:
        """Sends text or bytes as they are, and anything else as JSON."""
        with self._timer.request(name or f"{self._name} send"), Deadline(self._timeout):
            self._send(message)

    def receive(self, *, name: str | None = None, timeout: float | None = None) -> str | bytes:
        """Return the oldest unread message. If there is none, wait for one."""
        with self._timer.request(name or f"{self._name} receive"), Deadline(timeout or self._timeout):
            return self._receive()

    def ask(self, message: Any, *, name: str | None = None, timeout: float | None = None) -> str | bytes:
        """Sends a message and receives one, timed as one round trip."""
        with self._timer.request(name or f"{self._name} ask"), Deadline(timeout or self._timeout):
            self._send(message)
            return self._receive()

    def close(self) -> None:
        self._close_reason = self._close_reason or Failure("the scenario has closed this socket")
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _send(self, message: Any) -> None:
        if self._close_reason:
            raise Failure(str(self._close_reason))
        self._connection.send(message if isinstance(message, str | bytes) else json.dumps(message))

    def _receive(self) -> str | bytes:
        if self._close_reason and self._unread.empty():
            raise Failure(str(self._close_reason))
        self._waiting += 1
        try:
            message: str | bytes | Failure = self._unread.get()
        finally:
            self._waiting -= 1
        if isinstance(message, Failure):
            raise message
        return message

    def _on_message(self, message: str | bytes) -> None:
        if self._unread.qsize() >= _MAX_UNREAD_MESSAGES:
            self._unread.get()
        self._unread.put(message)

    def _on_close(self, failure: Failure, closed_normally: bool) -> None:
        self._close_reason = failure
        if self._waiting > self._unread.qsize():
            self._unread.put(failure)
        elif not closed_normally:
            self._timer.record_drop(f"{self._name} connection", failure)
