"""What the formats of access logs share.

A format is a function that takes a `Line`. It returns None if the line is in another format, and raises a ValueError,
which never quotes the line, if the line is its own but holds no request.
"""

import json
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import re2

from neo.sources.saved_request import INCOMPLETE_BODY, SavedRequest, request_target
from neo.text.quantities import parse_time, unix_seconds

QUOTED = rb'"((?:[^"\\]|\\.)*)"'
BYTES = re2.Options()
BYTES.encoding = re2.Options.Encoding.LATIN1
NOT_HTTP = "the logged request is not HTTP"

_REQUEST_LINE = re2.compile(rb"(?is)(?:([a-z]+)\s+)?((?:/|https?://).*?)(?:\s+HTTP/[\d.]+)?", BYTES)
_STATUS = re.compile(r"[1-5]\d\d")
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{2})|(.))")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LOG_TIME = re.compile(r"(\d\d?)/(\w{3})/(\d{4}):(\S{8}) ?(\S*)")
_UNIX_TIME = re.compile(r"\d{9,19}(?:\.\d+)?")
_REDACTED = b"REDACTED"


class Line:
    def __init__(self, place: str, text: bytes, columns: list[str]) -> None:
        self.place = place
        self.text = text
        self.columns = columns
        """The names in the last `#Fields:` line before this one."""

    @cached_property
    def fields(self) -> dict[str, Any]:
        """The JSON object that ends the line, with its keys in lower case. Log drivers put a prefix before it."""
        if not self.text.endswith(b"}"):
            return {}
        text = self.text[self.text.find(b"{") :]
        if b"\\x" in text:
            text = _ESCAPE.sub(_json_escape, text)
        try:
            found = json.loads(text.decode(errors="surrogateescape"), strict=False)
        except (ValueError, RecursionError):
            return {}
        return {key.lower(): value for key, value in found.items()}

    def first(self, *keys: str) -> bytes:
        """Return the first of these JSON fields that has a value."""
        return next(filter(None, (logged_value(self.fields.get(key)) for key in keys)), b"")

    def request(
        self,
        request_line: bytes,
        *,
        headers: Iterable[tuple[bytes, bytes]],
        time: bytes,
        status: bytes,
        host: bytes = b"",
        body: bytes = b"",
        body_size: bytes = b"",
    ) -> SavedRequest:
        if (saved := parse_request_line(self.place, request_line)) is None:
            raise ValueError(NOT_HTTP)
        logged = [(name, value) for name, value in headers if value not in (b"", b"-")]
        had_body = body_size.isdigit() and bool(body_size.strip(b"0"))
        code = status.decode("latin-1")
        return saved._replace(
            headers=[(name, value) for name, value in logged if value != _REDACTED],
            masked_headers=tuple(name.decode("latin-1").lower() for name, value in logged if value == _REDACTED),
            body=body,
            timestamp=_unix_time(time.decode("latin-1")),
            status=int(code) if _STATUS.fullmatch(code) else None,
            host=host.decode("latin-1"),
            incomplete=INCOMPLETE_BODY if had_body and not body else None,
        )


def parse_request_line(place: str, text: bytes) -> SavedRequest | None:
    """The method and the version may be missing."""
    if (parts := _REQUEST_LINE.fullmatch(text)) is None:
        return None
    method, url = parts.groups()
    return SavedRequest(place, (method or b"GET").decode().upper(), request_target(url))


def logged_value(value: object) -> bytes:
    """Return the bytes of a JSON field. Servers write `-` or null where there is no value."""
    if not isinstance(value, str | int | float) or value == "-":
        return b""
    try:
        return str(value).encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise ValueError("a field holds half of a surrogate pair") from None


def header_name(key: str) -> bytes:
    """Return `User-Agent` for `user_agent`."""
    return logged_value(key.replace("_", "-").title())


def unescape(text: bytes) -> bytes:
    """nginx writes `\\x22` for a quote, and Apache `\\"`."""
    return _ESCAPE.sub(lambda escape: bytes.fromhex(escape[1].decode()) if escape[1] else escape[2], text)


def _json_escape(escape: re.Match[bytes]) -> bytes:
    """Without `escape=json`, nginx writes `\\x22` into JSON too. A byte above 127 becomes its surrogate escape."""
    if not escape[1]:
        return escape[0]
    return (b"\\u00" if int(escape[1], 16) < 128 else b"\\udc") + escape[1]


def _unix_time(text: str) -> float | None:
    if _UNIX_TIME.fullmatch(text):
        return unix_seconds(float(text))
    try:
        if parts := _LOG_TIME.fullmatch(text):
            day, month, year, clock, zone = parts.groups()
            text = f"{year}-{_MONTHS.index(month.lower()) + 1:02}-{int(day):02}T{clock}{zone}"
        return parse_time(text).timestamp()
    except ValueError:
        return None
