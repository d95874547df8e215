"""The port on which one worker takes captures from N's agent. It serves nothing, and passes nothing on."""

import asyncio
import contextlib
import socket

from neo.capture.sandbox.captures import AwaitedCaptures
from neo.http.agent import CAPTURE_PATH
from neo.http.heads import ProtocolError, RequestHead, keeps_alive, parse_request, values
from neo.http.target import Target
from neo.sandbox.envelope import MAX_SEALED_BYTES
from neo.text.addresses import Address

MAX_CONNECTIONS = 256
_SECONDS_FOR_A_BODY = 10
_PIECE_BYTES = 64 * 1024
_TAKEN = b"HTTP/1.1 204 No Content\r\n\r\n"
_REFUSED = b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


class CaptureListener:
    def __init__(self, captures: AwaitedCaptures) -> None:
        self._captures = captures
        self._server: asyncio.Server | None = None
        self._connections: dict[asyncio.StreamWriter, None] = {}
        """The one that has been silent longest comes first."""

    async def open(self, wanted: Address | None, upstream: Target) -> Address:
        """Without a wanted address, it takes a free port on the address from which this host reaches N."""
        host, port = wanted or (await _address_towards(upstream), 0)
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        first = min(found, key=lambda info: info[0] != socket.AF_INET)
        self._server = await asyncio.start_server(self._serve, str(first[4][0]), port)
        return Address(*self._server.sockets[0].getsockname()[:2])

    def close(self) -> None:
        if self._server:
            self._server.close()
        for writer in self._connections:
            writer.transport.abort()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= MAX_CONNECTIONS:
            del self._connections[oldest := next(iter(self._connections))]
            oldest.transport.abort()
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.LimitOverrunError):
            try:
                stays_open = True
                while stays_open and not writer.is_closing():
                    self._connections.pop(writer, None)
                    self._connections[writer] = None
                    head = parse_request((await reader.readuntil(b"\r\n\r\n"))[:-2])
                    async with asyncio.timeout(_SECONDS_FOR_A_BODY):
                        await self._take(head, reader)
                        writer.write(_TAKEN)
                        await writer.drain()
                    stays_open = keeps_alive(head)
            except ProtocolError:
                writer.write(_REFUSED)
            finally:
                self._connections.pop(writer, None)

    async def _take(self, head: RequestHead, reader: asyncio.StreamReader) -> None:
        """The answer is the same whether or not the capture was wanted, so it tells a stranger nothing."""
        length = _capture_length(head)
        captures, mirror_id = self._captures, head.path.removeprefix(CAPTURE_PATH).decode("latin-1")
        if length > captures.budget.free:
            captures.refuse(mirror_id)
        if not captures.is_expected(mirror_id):
            while length:
                length -= len(await reader.readexactly(min(length, _PIECE_BYTES)))
            return
        captures.budget.free -= length
        try:
            sealed = await reader.readexactly(length)
        finally:
            captures.budget.free += length
        captures.deliver(mirror_id, sealed)


def _capture_length(head: RequestHead) -> int:
    length = b",".join(values(head.headers, b"content-length"))
    is_post = head.method == b"POST" and head.path.startswith(CAPTURE_PATH)
    if not (is_post and length.isdigit() and len(length) < 10 and int(length) <= MAX_SEALED_BYTES):
        raise ProtocolError("the request is no capture")
    return int(length)


async def _address_towards(upstream: Target) -> str:
    if upstream.scheme == "unix":
        return "127.0.0.1"
    found = await asyncio.get_running_loop().getaddrinfo(upstream.host, upstream.port, type=socket.SOCK_DGRAM)
    family, kind, _, _, address = min(found, key=lambda info: info[0] != socket.AF_INET)
    with socket.socket(family, kind) as probe:
        probe.connect(address)  # For UDP this only chooses the route, and sends nothing.
        return str(probe.getsockname()[0])
