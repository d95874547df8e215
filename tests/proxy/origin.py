"""A scripted application on a raw socket. It reads with h11, so that Neo's parser is not its own witness."""

import contextlib
import re
import socket
import threading
import time
from dataclasses import dataclass, field

import h11

from tests.support.processes import free_port, wait_until


@dataclass
class Seen:
    """One request. `raw` and `body` fill up as the script reads on."""

    socket: socket.socket
    parser: h11.Connection
    raw: bytearray = field(default_factory=bytearray)
    request: h11.Request | None = None
    body: bytes = b""

    @property
    def path(self):
        return self.request.target.decode("latin-1")

    def header(self, name):
        return next((value.decode() for key, value in self.request.headers if key == name.lower().encode()), None)

    def send(self, data):
        self.socket.sendall(data)

    def next_event(self, keep=True):
        while (event := self.parser.next_event()) is h11.NEED_DATA:
            data = self.socket.recv(1 << 18)
            self.raw += data if keep else b""
            if self.request is None:  # h11 takes only ASCII in a request line.
                line, end, rest = data.partition(b"\n")
                data = re.sub(rb"[\x80-\xff]", b"?", line) + end + rest
            self.parser.receive_data(data)
        return event

    def pieces(self, keep=True):
        while self.parser.their_state is h11.SEND_BODY and isinstance(event := self.next_event(keep), h11.Data):
            yield bytes(event.data)

    def read_body(self):
        self.body += b"".join(self.pieces())
        return self.body

    def hang(self):
        while self.socket.recv(65536):
            pass

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, b"\1\0\0\0\0\0\0\0")
        self.socket.close()


def reply(body=b"ok", *headers, status=b"200 OK"):
    lines = [b"HTTP/1.1 " + status, *(headers or [b"Content-Type: text/plain"]), b"Content-Length: %d" % len(body)]
    return b"\r\n".join([*lines, b"", body])


def answer_ok(seen):
    seen.read_body()
    return reply()


class Origin:
    """`script(seen)` returns the reply's bytes, or None to close the connection."""

    def __init__(self, script=answer_ok, tls=None, port=None):
        self.script = script
        self.seen = []
        self.port = port or free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self._tls = tls
        self._listener = socket.create_server(("127.0.0.1", self.port), backlog=1024)
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def paths(self):
        return [seen.path for seen in self.seen]

    def wait_for(self, path):
        return wait_until(lambda: next((seen for seen in self.seen if seen.path == path), None), path)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError, h11.ProtocolError), contextlib.ExitStack() as stack:
            stack.enter_context(connection)
            if self._tls:
                connection = stack.enter_context(self._tls.wrap_socket(connection, server_side=True))
            rest = b""
            while True:
                seen = Seen(connection, h11.Connection(h11.SERVER, 1 << 20), bytearray(rest))
                if rest:
                    seen.parser.receive_data(rest)
                seen.request = seen.next_event()
                if not isinstance(seen.request, h11.Request):
                    return
                self.seen.append(seen)
                if (answer := self.script(seen)) is None:
                    return
                connection.sendall(answer)
                seen.read_body()
                rest = seen.parser.trailing_data[0]


def slowly(seconds, answer):
    def script(seen):
        time.sleep(seconds)
        return answer

    return script
