"""Posts captures to the entry. It speaks just enough HTTP for that, so that no hook or tracer takes part."""

import socket
from time import monotonic

from neo_agent.envelope import CONTENT_TYPE

TIMEOUT_SECONDS = 3
# A proxy worker that times out twice in a row is left alone for this long, so that it holds up no other's captures.
PAUSE_SECONDS = 30
_MAX_CONNECTIONS = 64


class Delivery:
    """Keeps one connection to each proxy worker. It is for one thread."""

    def __init__(self) -> None:
        self._connections: dict[str, socket.socket] = {}
        self._timed_out: set[str] = set()
        self._paused_until: dict[str, float] = {}

    def post(self, address: str, request_id: str, sealed: bytes) -> None:
        """Raises OSError unless the entry takes the capture."""
        self._paused_until = {each: until for each, until in self._paused_until.items() if monotonic() < until}
        if address in self._paused_until:
            raise OSError("It has just timed out.")
        try:
            self._post(address, request_id, sealed)
        except TimeoutError:
            if address in self._timed_out:
                self._paused_until[address] = monotonic() + PAUSE_SECONDS
            self._timed_out.add(address)
            raise
        self._timed_out.discard(address)

    def _post(self, address: str, request_id: str, sealed: bytes) -> None:
        message = (
            f"POST /.neo/capture/{request_id} HTTP/1.1\r\nHost: {address}\r\n"
            f"Content-Type: {CONTENT_TYPE}\r\nContent-Length: {len(sealed)}\r\n\r\n"
        ).encode() + sealed
        status = b""
        if kept := self._connections.pop(address, None):
            status = self._exchange(address, kept, message)
        if not status:
            host, _, port = address.rpartition(":")
            connection = socket.create_connection((host.strip("[]"), int(port)), TIMEOUT_SECONDS)
            status = self._exchange(address, connection, message)
        if status != b"204":
            raise OSError(f"It answered {status.decode('latin-1') or 'nothing'}.")

    def _exchange(self, address: str, connection: socket.socket, message: bytes) -> bytes:
        """The status of the answer, or nothing if the entry has closed the connection."""
        head = b""
        try:
            connection.sendall(message)
            while b"\r\n\r\n" not in head and len(head) < 4096 and (received := connection.recv(4096)):
                head += received
        except ConnectionError:
            head = b""
        finally:
            if head[9:12] != b"204":
                connection.close()
        if head[9:12] == b"204":
            if len(self._connections) >= _MAX_CONNECTIONS:
                self._connections.pop(next(iter(self._connections))).close()
            self._connections[address] = connection
        return head[9:12]
