"""Reads HAR files, as browsers and proxies export them."""

import base64
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import msgspec

from neo.errors import NeoError
from neo.files import decode_text
from neo.http.urls import split_url
from neo.record import Headers, Request, Response, Withheld
from neo.sources.exchange import Exchange, to_saved_request
from neo.sources.har_folder import HarFolder, is_har_zip, open_har
from neo.sources.input_file import read_start
from neo.sources.multipart import Part, encode_multipart
from neo.sources.saved_request import SavedRequest
from neo.sources.skipped import Skipped
from neo.text.quantities import parse_time

_REDIRECTS = (301, 302, 303, 307, 308)
# In Docker's JSON lines, `log` is a string.
_HAR_START = re.compile(r'\s*\{\s*"log"\s*:\s*\{')


class _NameValue(msgspec.Struct):
    name: str
    value: str | float | None = ""


class _Param(msgspec.Struct, rename="camel"):
    name: str
    value: str | float | None = None
    file_name: str | None = None
    content_type: str | None = None


class _Content(msgspec.Struct, rename="camel"):
    mime_type: str | None = None
    text: str | None = None
    encoding: str | None = None
    size: float | None = None
    params: list[_Param] | None = None
    custom_encoding: str | None = msgspec.field(default=None, name="_encoding")
    """HAR 1.2 gives a request's body no `encoding`, so some tools write it as a custom field."""
    file: str | None = msgspec.field(default=None, name="_file")
    """Playwright saves a body in a file beside the HAR file."""


class _Request(msgspec.Struct, rename="camel"):
    method: str
    url: str
    headers: list[_NameValue] | None = None
    post_data: _Content | None = None
    body_size: float | None = None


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
    visit: Any = msgspec.field(default="", name="_visit")
    """`neo export --har` writes this, to keep the visits of one file apart."""


def is_har(path: Path) -> bool:
    is_named = path.name.lower().endswith((".har", ".har.gz"))
    return is_named or bool(_HAR_START.match(decode_text(read_start(path, 512)))) or is_har_zip(path)


def read_har(path: Path, skipped: Skipped) -> list[Exchange]:
    """Return the HTTP exchanges, in the order in which they began."""
    entries = []
    with open_har(path) as (data, folder):
        for number, item in enumerate(_parse_entries(path, data), 1):
            place = f"{path.name} entry {number}"
            try:
                entries.append(_convert_entry(place, msgspec.convert(item, _Entry, strict=False), folder))
            except (msgspec.ValidationError, ValueError) as error:
                skipped.add(place, str(error))
    return sorted(entries, key=lambda entry: entry.started_at)


def read_har_requests(path: Path, skipped: Skipped) -> Iterator[SavedRequest]:
    return map(to_saved_request, read_har(path, skipped))


def _parse_entries(path: Path, data: bytes) -> list[Any]:
    try:
        items = json.loads(decode_text(data), strict=False)["log"]["entries"]
    except (ValueError, RecursionError) as error:
        raise NeoError(f"{path} is not valid JSON, so not a HAR file: {error}") from error
    except (KeyError, TypeError):
        items = None
    if not isinstance(items, list):
        raise NeoError(f"{path} is not a HAR file: it has no list at log.entries")
    return items


def _convert_entry(place: str, entry: _Entry, folder: HarFolder) -> Exchange:
    if not split_url(entry.request.url.strip()).origin.lower().startswith(("http://", "https://")):
        raise ValueError("not an http or https URL")
    try:
        started_at = parse_time(entry.started_date_time)
    except ValueError:
        raise ValueError("startedDateTime is not an ISO 8601 time") from None
    wait = entry.timings.wait if entry.timings else None
    duration_ms = wait if wait is not None and wait >= 0 else None
    request = _convert_request(entry.request, folder)
    response = _convert_response(entry.response, request.method, folder)
    error = None if response else "the HAR file has no response to this request"
    return Exchange(place, started_at, duration_ms, request, response, error, str(entry.visit))


def _convert_request(request: _Request, folder: HarFolder) -> Request:
    posted = request.post_data or _Content()
    headers = _convert_headers(
        request.headers, posted.mime_type if posted.text or posted.params or posted.file else None
    )
    if posted.params and not (posted.text or posted.file):
        headers, body = _encode_params(posted.params, headers, posted.mime_type or "")
    else:
        body = _saved_body(posted, folder)
    is_saved = bool(body) or (body is not None and (request.body_size or 0) <= 0)
    return Request(
        method=request.method.strip().upper(),
        url=_clean_text(request.url).partition("#")[0],
        headers=headers,
        **(_body_field(body) if is_saved else {"withheld": _not_saved(request.body_size)}),
    )


def _encode_params(params: list[_Param], headers: Headers, media_type: str) -> tuple[Headers, str | bytes | None]:
    declared = next((value for name, value in headers if name.lower() == "content-type"), "")
    if not declared.strip().lower().startswith("multipart/"):
        return headers, urlencode([(param.name, _clean_text(param.value)) for param in params])
    # Chrome writes `(binary)` in place of an uploaded file.
    if any(param.value == "(binary)" or (param.file_name and param.value is None) for param in params):
        return headers, None
    parts = [Part(param.name, _clean_text(param.value), param.file_name, param.content_type) for param in params]
    content_type, body = encode_multipart(
        parts, declared if "boundary=" in declared.lower() else media_type or declared
    )
    return [(name, content_type if name.lower() == "content-type" else value) for name, value in headers], body


def _convert_response(response: _Response | None, method: str, folder: HarFolder) -> Response | None:
    if response is None or not response.status or response.status < 0:
        return None
    content = response.content or _Content()
    # With a 304, browsers save what their cache held, which was never on the wire.
    body = "" if response.status == 304 else _saved_body(content, folder)
    headers = _convert_headers(response.headers, content.mime_type if body else None)
    if body is None or not (body or method == "HEAD" or _is_known_empty(response, content, headers)):
        return Response(status=response.status, headers=headers, withheld=_not_saved(content.size))
    return Response(status=response.status, headers=headers, **_body_field(body))


def _saved_body(content: _Content, folder: HarFolder) -> str | bytes | None:
    """Return None if the body's file is missing."""
    if content.file and not content.text:
        return folder.read(content.file)
    if (content.encoding or content.custom_encoding or "").strip().lower() != "base64":
        return _clean_text(content.text)
    digits = "".join((content.text or "").split()).rstrip("=")
    try:
        return base64.b64decode(digits + "=" * (-len(digits) % 4), altchars="-_", validate=True)
    except ValueError:
        raise ValueError("a body is marked as Base64, but is not") from None


def _body_field(body: str | bytes | None) -> dict[str, Any]:
    return {"body_base64" if isinstance(body, bytes) else "body": body}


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
