"""Reads the flow files that `mitmdump -w` writes.

Each flow is a tnetstring, `LENGTH:CONTENT` and a character for its type. mitmproxy's own reader refuses a file from a
newer mitmproxy than itself, although the few fields that are needed here have stayed the same.
"""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import msgspec

from neo.files import MEGABYTE
from neo.http.heads import values
from neo.record import header_text
from neo.sources.exchange import saved_response
from neo.sources.input_file import Lookahead, read_decompressed, read_start
from neo.sources.saved_request import INCOMPLETE_BODY, SavedRequest, request_target
from neo.sources.skipped import Skipped

_START = re.compile(rb"\d{1,12}:\d{1,2}:[a-z_]+[;,]\d")
_LENGTH = re.compile(rb"(\d{1,12}):")
_MAX_FLOW_BYTES = 256 * MEGABYTE
_DEFAULT_PORTS = {b"http": 80, b"https": 443}


class _Message(msgspec.Struct, kw_only=True):
    headers: list[tuple[bytes, bytes]]
    content: bytes | None
    """This is None if mitmproxy streamed the body."""
    timestamp_start: Annotated[float, msgspec.Meta(ge=0, le=1e10)]


class _Request(_Message):
    method: bytes
    scheme: bytes
    host: bytes
    port: int
    path: bytes
    authority: bytes = b""


class _Response(_Message):
    status_code: int


class _Flow(msgspec.Struct):
    request: _Request
    response: _Response | None = None
    error: Any = None


def is_flow_file(path: Path) -> bool:
    return bool(_START.match(read_start(path, 64)))


def read_flows(path: Path, skipped: Skipped) -> Iterator[SavedRequest]:
    stream = Lookahead(read_decompressed(path))
    for number in count(1):
        if not stream.fill(16) and not stream.buffer.strip() and not stream.error:
            return
        length = _LENGTH.match(bytes(stream.buffer[:16]))
        size = length.end() + int(length[1]) + 1 if length else 0
        if not (0 < size <= _MAX_FLOW_BYTES and stream.fill(size)):
            cause = stream.error or f"it is cut, damaged or larger than {_MAX_FLOW_BYTES // MEGABYTE} MB"
            skipped.add(f"{path.name} from flow {number} on", cause)
            return
        place = f"{path.name} flow {number}"
        try:
            flow = msgspec.convert(_parse(stream.take(size), 0, size)[0], _Flow)
        except (ValueError, msgspec.ValidationError, RecursionError):
            skipped.add(place, "not an HTTP flow")
        else:
            yield _convert(place, flow)


def _parse(data: bytes, at: int, limit: int) -> tuple[Any, int]:
    """Return the value that begins at `at`, and where it ends. All strings stay bytes, except the keys."""
    length = _LENGTH.match(data, at)
    if length is None or (end := length.end() + int(length[1])) >= limit:
        raise ValueError("not a tnetstring")
    at, kind = length.end(), chr(data[end])
    if kind in "#^":
        return (int if kind == "#" else float)(data[at:end]), end + 1
    if kind not in "]}":
        return None if kind == "~" else data[at:end], end + 1
    items = []
    while at < end:
        item, at = _parse(data, at, end)
        items.append(item)
    if kind == "]":
        return items, end + 1
    pairs = zip(items[::2], items[1::2], strict=True)
    return {key.decode("latin-1"): value for key, value in pairs if isinstance(key, bytes)}, end + 1


def _convert(place: str, flow: _Flow) -> SavedRequest:
    request, response = flow.request, flow.response
    address = request.host + (b"" if request.port == _DEFAULT_PORTS.get(request.scheme) else b":%d" % request.port)
    # A transparent proxy knows the server only by its address.
    host = header_text(next(iter(values(request.headers, b"host")), request.authority or address))
    headers = [(name, value) for name, value in request.headers if name.lower() != b"cookie"]
    if cookies := values(request.headers, b"cookie"):  # HTTP/2 sends each cookie by itself, and HTTP/1 must not.
        headers.append((b"Cookie", b"; ".join(cookies)))
    had_body = values(headers, b"transfer-encoding") or values(headers, b"content-length") not in ([], [b"0"])
    saved = SavedRequest(
        place,
        header_text(request.method).upper(),
        request_target(request.path),
        headers,
        request.content or b"",
        request.timestamp_start,
        origin=f"{header_text(request.scheme)}://{host}",
        host=host,
        incomplete=INCOMPLETE_BODY if request.content is None and had_body else None,
    )
    if response is None:
        return saved._replace(error="the flow ended with an error" if flow.error else None)
    return saved._replace(
        status=response.status_code,
        response=saved_response(response.status_code, response.headers, response.content),
        duration_ms=max(0, round((response.timestamp_start - request.timestamp_start) * 1000, 3)),
    )
