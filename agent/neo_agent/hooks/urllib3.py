"""urllib3, and so requests and boto3.

One call is one exchange on a connection. N copies the bytes as the client sends and reads them, and N+1's client
reads them from a stand-in socket. So redirects, retries, cookies and decompression are the client's own on both.
"""

import functools
import http.client
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any

from neo_agent.hooks.calls import Function, outcome_of, replace
from neo_agent.hooks.http import answer_for, body_chunks, http_call
from neo_agent.hooks.values import encode_error
from neo_agent.session import Call, Recording, Replaying, current

_ON_RESPONSE = "_neo_on_response"
_CHUNKED = re.compile(rb"\r\ntransfer-encoding:[^\r]*chunked", re.IGNORECASE)
_CHUNK_HEAD = re.compile(rb"([0-9a-fA-F]+)[^\n]*\n")
_DEFAULT_PORTS = {"http": 80, "https": 443}


def install(urllib3: ModuleType) -> None:
    replace(urllib3.HTTPConnectionPool, "_make_request", _make_request)
    replace(urllib3.HTTPSConnectionPool, "_prepare_proxy", _prepare_proxy)
    replace(http.client.HTTPConnection, "getresponse", _getresponse)


def _make_request(original: Function) -> Function:
    def make_request(pool: Any, connection: Any, method: str, url: str, *arguments: Any, **options: Any) -> Any:
        if (session := current()) is None:
            return original(pool, connection, method, url, *arguments, **options)
        send = functools.partial(original, pool, connection, method, url, *arguments, **options)
        if isinstance(session, Replaying):
            return _replay(session, _describe(pool, method, url, options), connection, send)
        call = None
        with session.guard:
            call = _describe(pool, method, url, options)
            session.add(call, size=len(call.ask["body"]))
        return _record(session, call, connection, send) if call and session.is_open else send()

    return make_request


def _prepare_proxy(original: Function) -> Function:
    def prepare_proxy(pool: Any, connection: Any) -> None:
        session = current()
        if isinstance(session, Replaying):
            return
        try:
            original(pool, connection)
        except Exception:
            if session:
                session.lose("unhooked", "N could not open a tunnel through its HTTP proxy.")
            raise

    return prepare_proxy


def _getresponse(original: Function) -> Function:
    def getresponse(connection: http.client.HTTPConnection) -> Any:
        response = original(connection)
        if on_response := getattr(connection, _ON_RESPONSE, None):
            on_response(response)
        return response

    return getresponse


def _describe(pool: Any, method: str, url: str, options: dict[str, Any]) -> Call:
    if url.startswith("/"):  # A request to a proxy has the whole URL already.
        host = f"[{pool.host}]" if ":" in pool.host else pool.host
        port = "" if pool.port in (None, _DEFAULT_PORTS.get(pool.scheme)) else f":{pool.port}"
        url = f"{pool.scheme}://{host}{port}{url}"
    body = b"" if options.get("body") is None else options["body"]
    if isinstance(body, str) and body.isascii():  # Versions differ in how they encode any other text.
        body = body.encode()
    return http_call(method, url, (options.get("headers") or {}).items(), body if isinstance(body, bytes) else None)


def _record(session: Recording, call: Call, connection: Any, send: Callable[[], Any]) -> Any:
    def on_response(response: http.client.HTTPResponse) -> None:
        with session.guard:
            copy = _Copy(bool(response.chunked), response.length)
            call.answer = {
                "status": response.status,
                "reason": response.reason,
                "headers": [list(header) for header in response.msg.items()],
                **copy.answer(),
            }
            response.fp = _CopyingReader(session, response.fp, copy)  # type: ignore[assignment]

    def keep(data: memoryview) -> None:
        if session.reserve(data.nbytes):
            sent.append(bytes(data))

    sent: list[bytes] = []
    if call.ask["is_streamed"]:
        call.ask["body"] = lambda: _request_body(sent)
    setattr(connection, _ON_RESPONSE, on_response)
    try:
        with _copying_sends(connection, call, keep), outcome_of(session, call):
            return send()
    finally:
        setattr(connection, _ON_RESPONSE, None)


def _replay(session: Replaying, call: Call, connection: Any, send: Callable[[], Any]) -> Any:
    failures: list[Exception] = []

    def respond() -> Iterator[bytes]:
        if call.ask["is_streamed"]:
            call.ask["body"] = _request_body(sent)
        try:
            answer = answer_for(session, call)
        except Exception as error:
            failures.append(error)
            raise
        yield from _wire_response(session, answer)

    sent: list[bytes] = []
    connection.close()
    connection.sock = _StandInSocket(response := respond())
    connection.is_verified = connection._has_connected_to_proxy = True
    try:
        with _copying_sends(connection, call, lambda data: sent.append(bytes(data))):
            return send()
    except Exception:
        if not failures:
            if call.source is None:  # The client refused to send the request, which is a call on N too.
                with suppress(Exception):
                    next(response)
            raise
    # N's error was kept as urllib3 had wrapped it, so it must not be wrapped again.
    raise failures[0]


@contextmanager
def _copying_sends(connection: Any, call: Call, keep: Callable[[memoryview], None]) -> Iterator[None]:
    """Passes to `keep` all that the connection sends, if the request's body is a stream."""

    def send(data: Any) -> None:
        if hasattr(data, "read"):  # botocore on urllib3 1 hands over the file itself.
            while block := data.read(connection.blocksize):
                send(block.encode("latin-1") if isinstance(block, str) else block)
            return
        original(data)
        # botocore drops the body if the server has answered its Expect header with a refusal.
        if not getattr(connection, "_response_received", False):
            with suppress(TypeError):
                keep(memoryview(data))

    if not call.ask["is_streamed"]:
        yield
        return
    original, connection.send = connection.send, send
    try:
        yield
    finally:
        del connection.send


def _request_body(sent: list[bytes]) -> bytes:
    head, _, body = b"".join(sent).partition(b"\r\n\r\n")
    return b"".join(_unframe(body)[0]) if _CHUNKED.search(head) else body


def _unframe(wire: bytes) -> tuple[list[bytes], bool]:
    """The chunks of a chunked body, and whether the last one is among them."""
    chunks: list[bytes] = []
    position = 0
    while head := _CHUNK_HEAD.match(wire, position):
        if not (size := int(head[1], 16)):
            return chunks, True
        if chunk := wire[head.end() : head.end() + size]:
            chunks.append(chunk)
        position = head.end() + size + 2
    return chunks, False


class _Copy:
    """What N has read of a response's body. It holds no socket, since it lives as long as the capture."""

    def __init__(self, is_chunked: bool, length: int | None) -> None:
        self.pieces: list[bytes] = []
        self.error: dict[str, Any] | None = None
        self.is_at_end = False
        self._is_chunked, self._length = is_chunked, length

    def answer(self) -> dict[str, Any]:
        parsed = functools.cache(self._parse)
        return {
            "body": lambda: b"".join(parsed()[0]),
            "chunks": lambda: [len(chunk) for chunk in parsed()[0]],
            "ending": lambda: self.error or ("complete" if parsed()[1] else "cut" if self.is_at_end else "unread"),
        }

    def _parse(self) -> tuple[list[bytes], bool]:
        wire = b"".join(self.pieces)
        if self._is_chunked:
            return _unframe(wire)
        return [wire] if wire else [], self.is_at_end if self._length is None else len(wire) >= self._length


class _CopyingReader:
    """Stands before the buffered socket of a response on N."""

    def __init__(self, session: Recording, reader: Any, copy: _Copy) -> None:
        self._session, self._reader, self._copy = session, reader, copy

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reader, name)

    def read(self, size: int | None = -1) -> bytes:
        data: bytes = self._call(self._reader.read, size)
        return self._keep(data, is_at_end=size is None or size < 0 or len(data) < size)

    def read1(self, size: int = -1) -> bytes:
        data: bytes = self._call(self._reader.read1, size)
        return self._keep(data, is_at_end=size != 0 and not data)

    def readline(self, size: int = -1) -> bytes:
        data: bytes = self._call(self._reader.readline, size)
        return self._keep(data, is_at_end=len(data) != size and not data.endswith(b"\n"))

    def readinto(self, buffer: Any) -> int:
        count: int = self._call(self._reader.readinto, buffer)
        self._keep(bytes(buffer[:count]), is_at_end=count < len(buffer))
        return count

    def _call(self, read: Function, argument: object) -> Any:
        try:
            return read(argument)
        except Exception as error:
            with self._session.guard:
                self._copy.error = encode_error(error)
            raise

    def _keep(self, data: bytes, is_at_end: bool) -> bytes:
        if self._session.reserve(len(data)):
            self._copy.pieces.append(data)
            self._copy.is_at_end = is_at_end
        return data


def _wire_response(session: Replaying, answer: dict[str, Any]) -> Iterator[bytes]:
    lines = [f"HTTP/1.1 {answer['status']} {answer['reason']}", *(": ".join(each) for each in answer["headers"])]
    head = "\r\n".join([*lines, "", ""]).encode("latin-1")
    yield head
    is_chunked = _CHUNKED.search(head)
    for chunk in body_chunks(session, answer):
        yield b"%x\r\n%b\r\n" % (len(chunk), chunk) if is_chunked else chunk
    if is_chunked and answer["ending"] == "complete":
        yield b"0\r\n\r\n"


class _PieceReader(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._piece = pieces, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._piece.readinto(buffer):
            return count
        self._piece = io.BytesIO(next(self._pieces, b""))
        return self._piece.readinto(buffer)


@functools.cache
def _always_readable() -> int:
    return os.open(os.devnull, os.O_RDONLY)


class _StandInSocket:
    """Serves one exchange on N+1. As it is always readable, the pool then takes it for closed by the server."""

    def __init__(self, response: Iterator[bytes]) -> None:
        self._response = response

    def makefile(self, mode: str, buffering: int = -1) -> io.BufferedIOBase:
        if buffering == 0:  # Only botocore reads unbuffered, when it has sent an Expect header.
            return io.BytesIO(b"HTTP/1.1 100 Continue\r\n\r\n")
        return io.BufferedReader(_PieceReader(self._response))

    def fileno(self) -> int:
        return _always_readable()

    def _ignore(self, *arguments: object) -> None:
        pass

    sendall = settimeout = setsockopt = shutdown = close = _ignore
