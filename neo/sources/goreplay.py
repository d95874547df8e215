"""Reads GoReplay's captures.

A payload is a line `TYPE ID NANOSECONDS LATENCY` and an HTTP/1 message as it was sent. A line of three monkeys ends
it. Type 1 is a request, 2 is the reply with the same id, and 3 is a reply to GoReplay's own replay.
"""

import codecs
import re
from collections import OrderedDict
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from neo.files import MEGABYTE
from neo.http.framing import Chunked, Framing, Sized, request_framing, response_framing
from neo.http.heads import (
    MAX_HEAD_BYTES,
    ProtocolError,
    RequestHead,
    ResponseHead,
    parse_request,
    parse_response,
    values,
)
from neo.record import header_text
from neo.sources.exchange import saved_response
from neo.sources.input_file import Lookahead, read_decompressed, read_start
from neo.sources.saved_request import INCOMPLETE_BODY, SavedRequest, request_target
from neo.sources.skipped import Skipped

# The line end after it is left to the next payload, since an editor may have changed it.
_SEPARATOR = "\n🐵🙈🙉".encode()
_META = re.compile(rb"(?:%b)?\s{0,100}([123]) ([\w-]{1,100}) (\d{1,19})(?: -?\d{1,19})? *\r?\n" % codecs.BOM_UTF8)
_HEAD_END = re.compile(rb"\n\r?\n")
_INTERIM_HEAD = re.compile(rb"HTTP/1\.[01] 10[023][^\n]*+\n(?>[^\r\n][^\n]*+\n)*+\r?\n(?=HTTP/)")
_CHUNK_SIZE = re.compile(rb"([0-9A-Fa-f]{1,8})[^\n]{0,100}\n")
_MAX_BYTES = 64 * MEGABYTE
_MAX_WAITING = 10_000


class _Message(NamedTuple):
    place: str
    time: float
    head: RequestHead | ResponseHead
    body: bytes | None
    """This is None if the capture lacks some of it."""
    size: int


def is_goreplay(path: Path) -> bool:
    start = read_start(path, 64 * 1024)
    return bool(_META.match(start)) or _SEPARATOR in start


def read_goreplay(path: Path, skipped: Skipped) -> Iterator[SavedRequest]:
    """Yield the requests in the file's order. Each waits for its reply, within a window that bounds the memory."""
    stream = Lookahead(read_decompressed(path))
    waiting: OrderedDict[bytes, dict[bytes, _Message]] = OrderedDict()
    size = 0
    for number in count(1):
        if not stream.fill(1024) and not stream.buffer.strip():
            break
        place = f"{path.name} payload {number}"
        try:
            kind, key, message = _read_payload(stream, place, waiting)
        except ProtocolError as error:
            skipped.add(place, str(error))
            continue
        if kind == b"1" and kind in waiting.get(key, ()):  # The id is used again, so its first exchange is over.
            waiting[b"%b %d" % (key, number)] = waiting.pop(key)
        if kind != b"3" and waiting.setdefault(key, {}).setdefault(kind, message) is message:
            size += message.size
        while waiting and (len(next(iter(waiting.values()))) == 2 or len(waiting) > _MAX_WAITING or size > _MAX_BYTES):
            _, messages = waiting.popitem(last=False)
            size -= sum(each.size for each in messages.values())
            yield from _join(messages)
    for messages in waiting.values():
        yield from _join(messages)
    if stream.error:
        skipped.add(f"the rest of {path.name}", stream.error)


def _read_payload(
    stream: Lookahead, place: str, waiting: dict[bytes, dict[bytes, _Message]]
) -> tuple[bytes, bytes, _Message]:
    """Take one payload from the stream, even if it cannot be read. Return its type, its id and its message."""
    end = _find_separator(stream)
    start = bytes(stream.buffer[: min(end, MAX_HEAD_BYTES)])
    try:
        if (meta := _META.match(start)) is None:
            raise ProtocolError("it does not begin with a type, an id and a time")
        kind, key = meta[1], meta[2]
        head_start = (_INTERIM_HEAD.match(start, meta.end()) or meta).end()
        if (head_end := _HEAD_END.search(start + b"\n", head_start)) is None:
            raise ProtocolError("its headers do not end")
        head = (parse_request if kind == b"1" else parse_response)(start[head_start : head_end.start() + 1])
        if isinstance(head, RequestHead):
            framing = request_framing(head)
        else:
            asked = waiting.get(key, {}).get(b"1")
            framing = response_framing(
                asked.head.method if asked and isinstance(asked.head, RequestHead) else b"GET", head
            )
        # A body may hold the separator, and what follows it there must not be taken for a request.
        declared = _declared_end(stream, framing, head_end.end())
        if end < declared <= _MAX_BYTES:
            stream.fill(declared + len(_SEPARATOR))
            end = declared if stream.buffer.startswith(_SEPARATOR, declared) else end
        content = framing.feed(bytes(stream.buffer[head_end.end() : end])).content
        body = content if framing.done or framing.ends_at_close else None
        return kind, key, _Message(place, int(meta[3]) / 1e9, head, body, end)
    finally:
        del stream.buffer[: end + len(_SEPARATOR)]


def _find_separator(stream: Lookahead) -> int:
    """Return where the first payload in the buffer seems to end."""
    searched, is_too_large = 0, False
    while (end := stream.buffer.find(_SEPARATOR, searched)) < 0:
        if len(stream.buffer) > _MAX_BYTES:
            is_too_large = True
            del stream.buffer[: -len(_SEPARATOR)]
        searched = max(0, len(stream.buffer) - len(_SEPARATOR))
        if not stream.fill(len(stream.buffer) + 1):
            end = len(stream.buffer)
            break
    if is_too_large:
        del stream.buffer[: end + len(_SEPARATOR)]
        raise ProtocolError(f"larger than {_MAX_BYTES // MEGABYTE} MB")
    return end


def _declared_end(stream: Lookahead, framing: Framing, at: int) -> int:
    """Return where the body that begins at `at` ends by its own length or chunks, or 0 if it does not say."""
    if isinstance(framing, Sized):
        return at + framing.length
    while isinstance(framing, Chunked) and at < _MAX_BYTES:
        stream.fill(at + 128)
        if (line := _CHUNK_SIZE.match(bytes(stream.buffer[at : at + 128]))) is None:
            break
        length = int(line[1], 16)
        at += line.end() + length + len(b"\r\n")
        if length == 0:
            return at
    return 0


def _join(messages: dict[bytes, _Message]) -> Iterator[SavedRequest]:
    request, reply = messages.get(b"1"), messages.get(b"2")
    if request is None or not isinstance(head := request.head, RequestHead):
        return
    host = header_text(next(iter(values(head.headers, b"host")), b""))
    saved = SavedRequest(
        request.place,
        head.method.decode().upper(),
        request_target(head.path),
        head.headers,
        request.body or b"",
        request.time,
        origin=host and f"http://{host}",
        host=host,
        incomplete=INCOMPLETE_BODY if request.body is None else None,
    )
    if reply and isinstance(reply.head, ResponseHead):
        saved = saved._replace(
            status=reply.head.status,
            response=saved_response(reply.head.status, reply.head.headers, reply.body),
            duration_ms=round((reply.time - request.time) * 1000, 3) if reply.time >= request.time else None,
        )
    yield saved
