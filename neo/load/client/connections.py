"""Holds the open connections of one client, and sends Feathers calls and receives events over them."""

import contextlib
import re
from collections.abc import Callable, Iterator
from http.cookiejar import Cookie
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from gevent.event import AsyncResult
from gevent.pool import Group

from neo.load.client.feathers import Call, ReceivedEvent, token_login
from neo.load.client.http import HttpSession
from neo.load.client.network import Deadline
from neo.load.client.websocket import WebSocket, WebSocketConnection
from neo.load.failure import Failure, StopClient
from neo.load.timing import StepTimer

if TYPE_CHECKING:
    from neo.load.client.socket_io import SocketIo

_ERROR_NAME = re.compile(r"(?:[A-Z][a-z]{1,20}){1,5}")


class Connections:
    def __init__(self, timer: StepTimer, headers: dict[str, str]) -> None:
        self.timer = timer
        self.plan = timer.collector.plan
        self.http = HttpSession(self.plan, headers)
        self.token: str | None = None
        self._handshake_headers = headers
        self._socket_io: SocketIo | None = None
        self._websockets: list[WebSocket] = []
        self._listeners: dict[str, Callable[[Any], object]] = {}
        self._expected: list[tuple[str, Callable[[Any], bool], AsyncResult[Any]]] = []
        self._running_listeners = Group()

    @property
    def dropped(self) -> bool:
        return bool(self._socket_io and self._socket_io.close_reason)

    def connect(self) -> None:
        if self.plan.transport == "socketio":
            self._open_socket_io("connect")
        else:
            with self.timer.block("connect"):
                self.http.connect()

    def close(self) -> None:
        self._running_listeners.kill(block=False)
        for connection in (self._socket_io, *self._websockets):
            if connection:
                connection.close()
        self.http.close()

    def use_session(self, token: str | None, cookies: list[Cookie]) -> None:
        """Send this token and these cookies with later HTTP requests and new WebSockets."""
        self.token = token
        if token:
            self.http.headers["Authorization"] = f"Bearer {token}"
        for cookie in cookies:
            self.http.cookies.set_cookie(cookie)

    def sends_token(self, token: str | None) -> bool:
        return self.http.headers.get("Authorization") == f"Bearer {token}"

    def renew_session(self, token: str | None, cookies: list[Cookie]) -> None:
        """Use this session from now on, also on the open Socket.IO connection."""
        self.use_session(token, cookies)
        if token and self._socket_io and not self.dropped:
            self.authenticate("authenticate (renewal)", token_login(token), on_socket=True)

    def authenticate(self, name: str, credentials: dict[str, Any], *, on_socket: bool = False) -> str:
        """Call Feathers' authentication service, and return the token."""
        with self.timer.request(name):
            result = self.call(Call("authentication", "create", data=credentials), (), on_socket=on_socket)
            if not isinstance(result, dict) or not isinstance(token := result.get("accessToken"), str):
                raise Failure("the answer has no accessToken: for a server that is not Feathers, write a @login")
            return token

    def call(self, call: Call, allow: tuple[int, ...], *, on_socket: bool = False) -> Any:
        prefix = self.plan.api_prefix
        if self._socket_io and (on_socket or self.plan.transport == "socketio"):
            with Deadline(self.plan.timeout):
                error, result, *_ = *self._socket_io.call(*call.as_socket_event(prefix)), None, None
            if error is None:
                return result
            code = error.get("code") if isinstance(error, dict) else None
            status = code if isinstance(code, int) else 500
        else:
            method, path = call.as_request(prefix)
            headers = {"Accept": "application/json"} | call.headers
            response = self.http.send(method, self.http.url_of(path), headers, False, None, json=call.data)
            status = response.status_code
            try:
                result = error = response.json() if response.content else None
            except ValueError:
                if status < 300:
                    raise Failure("the answer is not JSON: check --api-prefix", status) from None
                error = None
            if status < 300:
                return result
        if status in allow:
            return error
        # The error's message is left out, because servers quote what they were sent, including passwords.
        name = str(error.get("name")) if isinstance(error, dict) and "name" in error else ""
        raise Failure(f"{name} ({status})" if _ERROR_NAME.fullmatch(name) else f"HTTP {status}", status)

    def listen(self, event: str, listener: Callable[[Any], object]) -> None:
        self._ensure_event_socket()
        self._listeners[event] = listener

    @contextlib.contextmanager
    def expect(
        self, event: str, where: Callable[[Any], bool], name: str, timeout: float | None
    ) -> Iterator[ReceivedEvent]:
        self._ensure_event_socket()
        received = ReceivedEvent()
        arrival: AsyncResult[Any] = AsyncResult()
        self._expected.append(expectation := (event, where, arrival))
        try:
            with self.timer.block(name):
                yield received
                if self.dropped and not arrival.ready():
                    self._fail_expected_events()
                with Deadline(timeout or self.plan.timeout):
                    received.data = arrival.get()
        finally:
            self._expected.remove(expectation)

    def open_websocket(
        self, path: str, name: str, headers: dict[str, str], subprotocols: list[str] | None
    ) -> WebSocket:
        url = self.http.url_of(path)
        headers = {name.title(): value for name, value in headers.items()}
        with self.timer.block(f"{name} connect"), Deadline(self.plan.timeout):
            if self.http.is_under_test(url):
                headers = self.http.headers | headers
            connection = WebSocketConnection(self.http, url, headers, subprotocols)
        opened = WebSocket(connection, name, self.timer, self.plan.timeout)
        self._websockets = [*(each for each in self._websockets if each.is_open), opened]
        return opened

    def _open_socket_io(self, name: str) -> None:
        from neo.load.client.socket_io import SocketIo  # The import is slow, and most REST runs never need it.

        host = urlsplit(self.plan.host)
        path = (self.plan.socket_path or f"{host.path}/socket.io").strip("/")
        url = f"{host.scheme}://{host.netloc}/{path}/?EIO=4&transport=websocket"
        with self.timer.block(name), Deadline(self.plan.timeout):
            connection = WebSocketConnection(self.http, url, self._handshake_headers)
            self._socket_io = SocketIo(connection, self._on_event, self._on_drop)

    def _ensure_event_socket(self) -> None:
        """Feathers sends events only to sockets, so a REST client that wants them opens one."""
        if not self._socket_io:
            self._open_socket_io("connect (events)")
            if self.token:
                self.authenticate("authenticate (events)", token_login(self.token), on_socket=True)

    def _on_event(self, event: str, data: Any) -> None:
        for awaited, where, arrival in self._expected:
            try:
                if awaited == event and not arrival.ready() and where(data):
                    arrival.set(data)
            except Exception as error:
                arrival.set_exception(error)
        if listener := self._listeners.get(event):
            # A listener runs outside the reader's greenlet, so that it can make calls of its own.
            self._running_listeners.spawn(self._run_listener, event, listener, data)

    def _run_listener(self, event: str, listener: Callable[[Any], object], data: Any) -> None:
        name = self.timer.collector.safe_name(event, self.timer.secrets)
        with contextlib.suppress(StopClient), self.timer.catch_errors(name, listener):
            listener(data)

    def _on_drop(self, failure: Failure) -> None:
        self.timer.record_drop("connection", failure)
        self._fail_expected_events()

    def _fail_expected_events(self) -> None:
        for _, _, arrival in self._expected:
            if self._socket_io and self._socket_io.close_reason and not arrival.ready():
                arrival.set_exception(self._socket_io.close_reason)
