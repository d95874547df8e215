"""Reads HAR files, as browsers and proxies export them."""

import base64
import json
import re
import sys
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import msgspec

from neo.errors import NeoError
from neo.files import MEGABYTE, decode_text
from neo.http.compression import BrokenStream
from neo.http.urls import split_url
from neo.record import Headers, Request, Response, Withheld
from neo.sources.input_file import read_decompressed
from neo.sources.skipped import Skipped
from neo.text.quantities import parse_time

_MAX_FILE_BYTES = 512 * MEGABYTE
_REDIRECTS = (301, 302, 303, 307, 308)
_HAR_START = re.compile(r'\s*\{\s*"log"\s*:')


class HarEntry(msgspec.Struct, frozen=True):
    place: str
    started_at: datetime
    duration_ms: float | None
    request: Request
    response: Response | None
    """This is None if the client got no response."""


class _NameValue(msgspec.Struct):
    name: str
    value: str | float | None = ""


class _PostData(msgspec.Struct, rename="camel"):
    mime_type: str | None = None
    text: str | None = None
    params: list[_NameValue] | None = None


class _Request(msgspec.Struct, rename="camel"):
    method: str
    url: str
    headers: list[_NameValue] | None = None
    post_data: _PostData | None = None
    body_size: float | None = None


class _Content(msgspec.Struct, rename="camel"):
    mime_type: str | None = None
    text: str | None = None
    encoding: str | None = None
    size: float | None = None


class _Response(msgspec.Struct, rename="camel"):
    status: int | None = None
    headers: list[_NameValue] | None = None
    content: _Content | None = None
    body_size: float | None = None


class _Timings(msgspec.Struct):
    wait: float | None = None


class _Entry(msgspec.Struct, rename="camel"):
    started_date_time: str
    request: _Request
    response: _Response | None = None
    timings: _Timings | None = None


def is_har(path: Path) -> bool:
    return path.name.lower().endswith((".har", ".har.gz")) or bool(
        _HAR_START.match(decode_text(_read_start(path, 512)))
    )


def read_har(path: Path, skipped: Skipped) -> list[HarEntry]:
    """Return the HTTP exchanges, in the order in which they began."""
    entries = []
    for number, item in enumerate(_read_entries(path), 1):
        place = f"{path.name} entry {number}"
        try:
            entries.append(_convert_entry(place, msgspec.convert(item, _Entry, strict=False)))
        except (msgspec.ValidationError, ValueError) as error:
            skipped.add(place, str(error))
    return sorted(entries, key=lambda entry: entry.started_at)


def _read_start(path: Path, size: int) -> bytes:
    """Return the first `size` bytes of the file, after decompression."""
    data = bytearray()
    try:
        for chunk in read_decompressed(path):
            data += chunk
            if len(data) >= size:
                break
    except BrokenStream as error:
        raise NeoError(f"cannot read {path}: {error}") from error
    del data[size:]
    return bytes(data)


def _read_entries(path: Path) -> list[Any]:
    data = _read_start(path, _MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise NeoError(f"{path} holds more than {_MAX_FILE_BYTES // MEGABYTE} MB, the limit for a HAR file: split it")
    try:
        items = json.loads(decode_text(data), strict=False)["log"]["entries"]
    except (ValueError, RecursionError) as error:
        raise NeoError(f"{path} is not valid JSON, so not a HAR file: {error}") from error
    except (KeyError, TypeError):
        items = None
    if not isinstance(items, list):
        raise NeoError(f"{path} is not a HAR file: it has no list at log.entries")
    return items


def _convert_entry(place: str, entry: _Entry) -> HarEntry:
    if not split_url(entry.request.url.strip()).origin.lower().startswith(("http://", "https://")):
        raise ValueError("not an http or https URL")
    try:
        started_at = parse_time(entry.started_date_time)
    except ValueError:
        raise ValueError("startedDateTime is not an ISO 8601 time") from None
    wait = entry.timings.wait if entry.timings else None
    duration_ms = wait if wait is not None and wait >= 0 else None
    request = _convert_request(entry.request)
    return HarEntry(place, started_at, duration_ms, request, _convert_response(entry.response, request.method))


def _convert_request(request: _Request) -> Request:
    posted = request.post_data or _PostData()
    body = posted.text or urlencode([(field.name, _clean_text(field.value)) for field in posted.params or []])
    is_saved = bool(body) or (request.body_size or 0) <= 0
    return Request(
        method=request.method.strip().upper(),
        url=_clean_text(request.url).partition("#")[0],
        headers=_convert_headers(request.headers, posted.mime_type if body else None),
        body=_clean_text(body) if is_saved else None,
        withheld=None if is_saved else _not_saved(request.body_size),
    )


def _convert_response(response: _Response | None, method: str) -> Response | None:
    if response is None or not response.status or response.status < 0:
        return None
    content = response.content or _Content()
    # With a 304, browsers save what their cache held, which was never on the wire.
    text = "" if response.status == 304 else content.text or ""
    headers = _convert_headers(response.headers, content.mime_type if text else None)
    if not (text or method == "HEAD" or _is_known_empty(response, content, headers)):
        return Response(status=response.status, headers=headers, withheld=_not_saved(content.size))
    if (content.encoding or "").lower() == "base64":
        return Response(status=response.status, headers=headers, body_base64=base64.b64decode(text))
    return Response(status=response.status, headers=headers, body=_clean_text(text))


def _is_known_empty(response: _Response, content: _Content, headers: Headers) -> bool:
    """Whether a response without text had no body. Browsers also leave out a body that they no longer hold."""
    status = response.status or 0
    if status < 200 or status in (204, 205, 304):
        return True
    if (content.size or 0) > 0:
        return False
    if status in _REDIRECTS:  # A browser does not read the body of a redirect.
        return True
    lengths = [value.strip() for name, value in headers if name.lower() == "content-length"]
    if lengths and content.text is None:
        return lengths[0] == "0"
    return content.text is not None or (content.size == 0 and (response.body_size or 0) <= 0)


def _not_saved(size: float | None) -> Withheld:
    return Withheld("not saved in the HAR file", int(size) if size and 0 < size < sys.maxsize else 0, digest="")


def _convert_headers(pairs: list[_NameValue] | None, media_type: str | None) -> Headers:
    headers = [
        (_clean_text(pair.name), line)
        for pair in pairs or []
        if not pair.name.startswith(":")
        # Browsers join a repeated header with line breaks.
        for line in _clean_text(pair.value).split("\n")
    ]
    if media_type and all(name.lower() != "content-type" for name, _ in headers):
        headers.append(("Content-Type", _clean_text(media_type)))
    return headers


def _clean_text(value: str | float | None) -> str:
    """Return valid Unicode. A JavaScript string can hold half a surrogate pair, which UTF-8 cannot encode."""
    if isinstance(value, float):
        return f"{value:.15g}"
    return (value or "").encode(errors="replace").decode()
