"""Parses one line of an access log (common or combined format) or of a list of URLs."""

import re
from datetime import datetime

import re2

from neo.sources.saved_request import SavedRequest, request_target

_QUOTED = rb'"((?:[^"\\]|\\.)*)"'
_OPTIONS = re2.Options()
_OPTIONS.encoding = re2.Options.Encoding.LATIN1
_LOG_LINE = re2.compile(rb"\[([^\[\]]+)\]\s+%s\s+(\S+)\s+\S+(?:\s+%s\s+%s)?" % (_QUOTED, _QUOTED, _QUOTED), _OPTIONS)
_REQUEST = re2.compile(rb"(?i)(?:([a-z]+)\s+)?((?:/|https?://).*?)(?:\s+HTTP/[\d.]+)?", _OPTIONS)
_STATUS = re.compile(rb"[1-5]\d\d")
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{2})|(.))")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LOG_TIME = re.compile(r"(\d\d?)/(\w{3})/(\d{4}):(\S{8}) ?(\S*)")


def parse_line(place: str, line: bytes) -> SavedRequest | None:
    """Return None for an empty line or a comment. A bad line raises a ValueError, which never quotes the line."""
    line = line.strip()
    if not line or line.startswith((b"#", b"// ")):
        return None
    if logged := _LOG_LINE.search(line):
        time, request_line, status, referer, agent = (_unescape(part or b"") for part in logged.groups())
        headers = ((b"Referer", referer), (b"User-Agent", agent))
        return _parse_request(place, request_line, "the logged request is not HTTP")._replace(
            headers=[(name, value) for name, value in headers if value not in (b"", b"-")],
            timestamp=_unix_time(time.decode("latin-1")),
            status=int(status) if _STATUS.fullmatch(status) else None,
        )
    # A spreadsheet quotes a cell with a comma, and pads short rows.
    line = line.rstrip(b",;\t")
    if line.startswith(b'"') and line.endswith(b'"'):
        line = line[1:-1].replace(b'""', b'"').strip()
    if not line:
        return None
    return _parse_request(place, line, "not a URL, a path that starts with /, or a line of an access log")


def _parse_request(place: str, text: bytes, error_message: str) -> SavedRequest:
    parts = _REQUEST.fullmatch(text)
    if parts is None:
        raise ValueError(error_message)
    method, url = parts.groups()
    return SavedRequest(place, (method or b"GET").decode().upper(), request_target(url))


def _unescape(text: bytes) -> bytes:
    """nginx writes `\\x22` for a quote, and Apache `\\"`."""
    return _ESCAPE.sub(lambda escape: bytes.fromhex(escape[1].decode()) if escape[1] else escape[2], text)


def _unix_time(text: str) -> float | None:
    try:
        if parts := _LOG_TIME.fullmatch(text):
            day, month, year, clock, zone = parts.groups()
            text = f"{year}-{_MONTHS.index(month.lower()) + 1:02}-{int(day):02}T{clock}{zone}"
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        return None
