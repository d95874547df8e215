"""Finds where the body of an HTTP/1 message ends (RFC 9112, section 6).

A framing returns the bytes that it has checked exactly as they came, with chunk sizes and trailers. It refuses any
message that two servers could read differently, because that allows request smuggling.
"""

import re
from typing import NamedTuple

from neo.http.heads import (
    HTTP_TOKEN,
    MAX_HEAD_BYTES,
    ProtocolError,
    RawHeaders,
    RequestHead,
    ResponseHead,
    split_fields,
    tokens,
)

_CHUNK_SIZE = re.compile(rb"([0-9A-Fa-f]{1,16})[ \t]*+(?:;[^\r\n\x00]*+)?\r\n")
_TRAILER = re.compile(rb"%s:[^\r\n\x00]*+\r\n" % HTTP_TOKEN)
_MAX_LINE_BYTES = 16 * 1024


class Piece(NamedTuple):
    wire: bytes
    content: bytes
    """The bytes of `wire` without chunk framing."""
    rest: bytes
    """The bytes after the end of the message."""
    trailers: RawHeaders = ()
    """Only the last piece of a body has them."""


class Framing:
    """A body that ends when the connection closes."""

    done = False
    ends_at_close = True

    def feed(self, data: bytes) -> Piece:
        return Piece(data, data, b"")


class Sized(Framing):
    ends_at_close = False

    def __init__(self, length: int) -> None:
        self.length = self._left = length
        self.done = length == 0

    def feed(self, data: bytes) -> Piece:
        content, rest = data[: self._left], data[self._left :]
        self._left -= len(content)
        self.done = self._left == 0
        return Piece(content, content, rest)


class Chunked(Framing):
    ends_at_close = False

    def __init__(self) -> None:
        self._line = b""
        self._left = 0
        self._after_content = False
        self._trailer_lines: bytearray | None = None

    def feed(self, data: bytes) -> Piece:
        data = self._line + data
        content = []
        at = 0
        while at < len(data) and not self.done:
            if self._left:
                content.append(data[at : at + self._left])
                at += len(content[-1])
                self._left -= len(content[-1])
            elif end := data.find(b"\n", at, at + _MAX_LINE_BYTES) + 1:
                self._read_line(data[at:end])
                at = end
            elif len(data) - at >= _MAX_LINE_BYTES:
                raise ProtocolError("a line of the chunked body is too long")
            else:
                break
        self._line, rest = (b"", data[at:]) if self.done else (data[at:], b"")
        trailers = split_fields(bytes(self._trailer_lines)) if self.done and self._trailer_lines else ()
        return Piece(data[:at], b"".join(content), rest, trailers)

    def _read_line(self, line: bytes) -> None:
        if self._after_content:
            if line != b"\r\n":
                raise ProtocolError("a chunk is longer than its size")
            self._after_content = False
        elif self._trailer_lines is None:
            if not (size := _CHUNK_SIZE.fullmatch(line)):
                raise ProtocolError("a chunk's size is malformed")
            self._left = int(size[1], 16)
            self._after_content = self._left > 0
            self._trailer_lines = None if self._left else bytearray()
        elif line == b"\r\n":
            self.done = True
        else:
            self._trailer_lines += line
            if len(self._trailer_lines) > MAX_HEAD_BYTES or not _TRAILER.fullmatch(line):
                raise ProtocolError("the trailers are malformed or too long")


def chunk(content: bytes) -> bytes:
    """Frame the content as one chunk. An empty chunk ends the body."""
    return b"%x\r\n%b\r\n" % (len(content), content)


def request_framing(head: RequestHead) -> Framing:
    framing = _declared(head)
    if framing and framing.ends_at_close:
        raise ProtocolError("the request's Transfer-Encoding does not end in chunked")
    return framing or Sized(0)


def response_framing(method: bytes, head: ResponseHead) -> Framing:
    if method == b"HEAD" or head.status < 200 or head.status in (204, 304):
        return Sized(0)
    return _declared(head) or Framing()


def _declared(head: RequestHead | ResponseHead) -> Framing | None:
    codings = tokens(head.headers, b"transfer-encoding")
    lengths = set(tokens(head.headers, b"content-length"))
    if codings:
        if isinstance(head, RequestHead) and (lengths or head.version == b"HTTP/1.0"):
            raise ProtocolError("Transfer-Encoding comes with Content-Length or HTTP/1.0")
        if codings == [b"identity"] and isinstance(head, ResponseHead):
            return _sized(lengths)
        # A gateway that copies its backend's headers says `chunked` twice, and browsers decode it once.
        is_chunked_twice = isinstance(head, ResponseHead) and set(codings) == {b"chunked"}
        if lengths or (b"chunked" in codings[:-1] and not is_chunked_twice):
            raise ProtocolError("Transfer-Encoding is repeated or comes with Content-Length")
        return Chunked() if codings[-1] == b"chunked" else Framing()
    return _sized(lengths)


def _sized(lengths: set[bytes]) -> Sized | None:
    if not lengths:
        return None
    length = lengths.pop()
    if lengths or not length.isdigit() or len(length) > 18:
        raise ProtocolError("Content-Length is not one number")
    return Sized(int(length))
