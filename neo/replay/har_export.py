"""Writes stored requests as a HAR 1.2 file, which `neo replay` and `neo check` read back."""

import base64
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from http.client import responses
from importlib.metadata import version
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from neo.record import Headers, Response, text_headers
from neo.sources.saved_request import SavedRequest

_UNKNOWN = -1


def har_chunks(requests: Iterable[SavedRequest]) -> Iterator[bytes]:
    """All entries get the origin of the first, because a reader takes other hosts for third parties."""
    creator = msgspec.json.encode({"name": "Neo", "version": version("neo-mirror")})
    yield b'{"log": {"version": "1.2", "creator": %b, "entries": [' % creator
    origin, separator = "", b"\n"
    latest: dict[str, float] = {}
    for saved in requests:
        origin = origin or saved.origin or "http://localhost"
        # A reader sorts by time, which must keep the order of a visit's steps.
        started = max(saved.timestamp or 0, latest.get(saved.visit, 0))
        if saved.visit != saved.place:
            latest[saved.visit] = started
        yield separator + msgspec.json.format(msgspec.json.encode(_entry(saved, origin, started)), indent=1)
        separator = b",\n"
    yield b"\n]}}\n"


def _entry(saved: SavedRequest, origin: str, started: float) -> dict[str, Any]:
    headers = text_headers(saved.headers)
    path = saved.path.decode()
    request = {
        "method": saved.method,
        "url": origin + path,
        "queryString": _listed(parse_qsl(path.partition("?")[2], keep_blank_values=True)),
        **_message(headers, len(saved.body)),
    }
    if saved.body:
        request["postData"] = _content(headers, saved.body)
    return {
        "comment": saved.place,
        "_visit": saved.visit,
        "startedDateTime": datetime.fromtimestamp(started, UTC).isoformat(timespec="milliseconds"),
        "time": 0,
        "request": request,
        "response": _response(saved.response or Response(status=0), saved.status or 0),
        "cache": {},
        "timings": {"send": 0, "wait": 0, "receive": 0},
    }


def _response(reply: Response, status: int) -> dict[str, Any]:
    body = reply.body_base64 or (reply.body or "").encode()
    content = {"size": len(body), **_content(reply.headers, body)}
    if reply.withheld:
        content = {"size": reply.withheld.length, "mimeType": content["mimeType"]}
    return {
        "status": status,
        "statusText": responses.get(status, ""),
        "redirectURL": reply.header("location") or "",
        "content": content,
        **_message(reply.headers, _UNKNOWN),
    }


def _message(headers: Headers, body_size: int) -> dict[str, Any]:
    return {
        "httpVersion": "HTTP/1.1",
        "cookies": [],
        "headers": _listed(headers),
        "headersSize": _UNKNOWN,
        "bodySize": body_size,
    }


def _content(headers: Headers, body: bytes) -> dict[str, Any]:
    media_type = next((value for name, value in headers if name.lower() == "content-type"), "")
    try:
        return {"mimeType": media_type, "text": body.decode()}
    except UnicodeDecodeError:
        return {"mimeType": media_type, "text": base64.b64encode(body).decode(), "encoding": "base64"}


def _listed(pairs: Headers) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs]
