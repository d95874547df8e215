"""Parses and writes the heads of HTTP/1 messages.

One parser reads the replies of both builds, so no difference between them comes from parsing. Headers stay ordered
pairs of bytes. A head is always rebuilt from its parts, so the next hop cannot parse it differently.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from neo.http.faults import Fault

RawHeaders = Sequence[tuple[bytes, bytes]]

MAX_HEAD_BYTES = 256 * 1024
HTTP_TOKEN = rb"[!#$%&'*+\-.^_`|~0-9A-Za-z]++"
# RFC 9110, 9.2.1. Only these are sent again when a kept connection turns out to be closed.
SAFE_METHODS = frozenset({b"GET", b"HEAD", b"OPTIONS", b"TRACE"})
DEFAULT_METHODS = SAFE_METHODS - {b"TRACE"}
"""What is mirrored and replayed unless the user chooses. The reply to a TRACE echoes the request's credentials."""

_END = re.compile(rb"\n\r?\n")
_FOLD = re.compile(rb"\r?\n[ \t]+")
_REQUEST_LINE = re.compile(rb"(%s) ([^\x00-\x20\x7f]++) (HTTP/1\.[01])" % HTTP_TOKEN)
_STATUS_LINE = re.compile(rb"(HTTP/1\.[01]) ([1-9]\d\d)(?: ([^\r\x00]*+))?")
_INTERIM_STATUS = re.compile(rb"HTTP/1\.[01] 1(?!01)\d\d")
_REQUEST_FIELDS = re.compile(rb"(?>%s:[^\r\n\x00]*+\r?\n)*+" % HTTP_TOKEN)
# Applications do send names with spaces and brackets, and browsers accept them.
_RESPONSE_FIELDS = re.compile(rb"(?>[^\x00-\x20:][^\x00-\x1f:]*+:[^\r\n\x00]*+\r?\n)*+")


class ProtocolError(Exception):
    """Bytes that are not HTTP/1. The message never quotes them."""


class HeadTooLarge(ProtocolError):
    pass


class _IndexedHeaders(tuple[tuple[bytes, bytes], ...]):
    """The headers of a parsed head. They are looked up by name dozens of times, so they keep their index."""

    by_name: Mapping[bytes, Sequence[bytes]]


class RequestHead(NamedTuple):
    method: bytes
    path: bytes
    """The request target: the path with its query, as typed."""
    headers: RawHeaders
    version: bytes = b"HTTP/1.1"

    def to_bytes(self) -> bytes:
        return _assemble(b"%s %s %s" % (self.method, self.path, self.version), self.headers)


class ResponseHead(NamedTuple):
    status: int
    reason: bytes
    headers: RawHeaders
    version: bytes = b"HTTP/1.1"
    faults: tuple[Fault, ...] = ()
    """What parsing repaired. A strict client would refuse the head as it came."""

    def to_bytes(self) -> bytes:
        return _assemble(b"%s %d %s" % (self.version, self.status, self.reason), self.headers)


class HeadReader:
    """Collects bytes until a head is complete, in linear time however the bytes arrive."""

    def __init__(self) -> None:
        self.buffer = bytearray()
        self._searched = 0

    def take_head(self) -> bytes | None:
        buffer = self.buffer
        if not buffer:
            return None
        if buffer[0] in b"\r\n":  # RFC 9112, 2.2: empty lines may come between messages.
            buffer[:] = buffer.lstrip(b"\r\n")
        end = _END.search(buffer, self._searched)
        if (end.start() if end else len(buffer)) > MAX_HEAD_BYTES:
            raise HeadTooLarge(f"the headers are longer than {MAX_HEAD_BYTES // 1024} KB")
        if end is None:
            self._searched = max(0, len(buffer) - 2)
            return None
        head = bytes(buffer[: end.start() + 1])
        del buffer[: end.end()]
        self._searched = 0
        return head

    def take_rest(self) -> bytes:
        rest = bytes(self.buffer)
        self.buffer.clear()
        self._searched = 0
        return rest


def parse_request(head: bytes) -> RequestHead:
    line, _, fields = head.partition(b"\n")
    parts = _REQUEST_LINE.fullmatch(line.removesuffix(b"\r"))
    if parts is None:
        raise ProtocolError("the request line is not HTTP/1")
    return RequestHead(parts[1], parts[2], split_fields(_unfolded(fields, _REQUEST_FIELDS)), parts[3])


def parse_response(head: bytes) -> ResponseHead:
    line, _, fields = head.partition(b"\n")
    parts = _STATUS_LINE.fullmatch(line.removesuffix(b"\r"))
    if parts is None:
        raise ProtocolError("the status line is not HTTP/1")
    unfolded = _unfolded(fields, _RESPONSE_FIELDS)
    headers = split_fields(unfolded)
    is_regular = unfolded is fields and head.count(b"\r") > len(headers)
    faults: tuple[Fault, ...] = () if is_regular else (Fault.IRREGULAR_LINES,)
    if parts[1] == b"HTTP/1.1" and (codings := tokens(headers, b"transfer-encoding"))[-1:] == [b"chunked"]:
        # RFC 9112, 6.3: the chunks count, and a proxy must remove a length that comes with them.
        if (has_length := b"content-length" in by_name(headers)) or b"chunked" in codings[:-1]:
            faults += (Fault.AMBIGUOUS_FRAMING,)
        if has_length:
            headers = [(name, value) for name, value in headers if name.lower() != b"content-length"]
    return ResponseHead(int(parts[2]), parts[3] or b"", headers, parts[1], faults)


def is_interim_response(start: bytes) -> bool:
    """Whether these bytes begin a 1xx response that a final one will follow."""
    return _INTERIM_STATUS.match(start) is not None


def by_name(headers: RawHeaders) -> Mapping[bytes, Sequence[bytes]]:
    """The values of each header, by its name in lower case."""
    if type(headers) is _IndexedHeaders:
        return headers.by_name
    index: dict[bytes, list[bytes]] = {}
    for name, value in headers:
        index.setdefault(name.lower(), []).append(value)
    return index


def values(headers: RawHeaders, name: bytes) -> list[bytes]:
    """Every value of the header with this lower-case name."""
    return [*by_name(headers).get(name, ())]


def tokens(headers: RawHeaders, name: bytes) -> list[bytes]:
    """The items of a comma-separated header, in lower case."""
    found = by_name(headers).get(name)
    return [item.strip(b" \t") for item in b",".join(found).lower().split(b",")] if found else []


def with_header(headers: RawHeaders, name: bytes, value: bytes) -> tuple[tuple[bytes, bytes], ...]:
    """The headers with one more at their end."""
    index, key = by_name(headers), name.lower()
    longer = _IndexedHeaders((*headers, (name, value)))
    longer.by_name = {**index, key: [*index.get(key, ()), value]}
    return longer


def keeps_alive(head: RequestHead | ResponseHead) -> bool:
    options = tokens(head.headers, b"connection")
    return b"close" not in options and (head.version == b"HTTP/1.1" or b"keep-alive" in options)


def is_event_stream(headers: RawHeaders, name: bytes) -> bool:
    """Whether `accept` or `content-type` names server-sent events."""
    return any(item.startswith(b"text/event-stream") for item in tokens(headers, name))


def split_fields(fields: bytes) -> RawHeaders:
    """Split header or trailer lines whose grammar has been checked."""
    pairs = []
    for line in fields.splitlines():
        name, _, value = line.partition(b":")
        pairs.append((name.rstrip(b" "), value.strip(b" \t")))
    headers = _IndexedHeaders(pairs)
    headers.by_name = by_name(pairs)
    return headers


def _unfolded(fields: bytes, grammar: re.Pattern[bytes]) -> bytes:
    if not grammar.fullmatch(fields):
        fields = _FOLD.sub(b" ", fields)  # RFC 9112, 5.2: a proxy may unfold a continued line.
        if not grammar.fullmatch(fields):
            raise ProtocolError("a header line is malformed")
    return fields


def _assemble(line: bytes, headers: RawHeaders) -> bytes:
    return b"\r\n".join([line, *map(b": ".join, headers), b"\r\n"])
