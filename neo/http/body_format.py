"""Decides which format a body is in. Masking and the comparators both ask here, so they agree.

Servers mislabel bodies, so the first bytes count as well as the content type. Where the two leave doubt, a comparator
tries its parsers in the order of `likely_formats`. Masking has no parser that could refuse a body, and a wrong choice
would leave a secret readable, so it searches the body in each of its `possible_formats`.
"""

import re
from functools import lru_cache
from typing import Literal

BodyFormat = Literal["json", "json_lines", "html", "xml", "form", "multipart", "csv", "code", "text"]

_BY_MEDIA_TYPE: tuple[tuple[re.Pattern[str], BodyFormat], ...] = (
    (re.compile(r"^multipart/"), "multipart"),
    (re.compile(r"(?:ndjson|jsonl|json-?lines|json-seq)$"), "json_lines"),
    (re.compile(r"[/+-]json(?:$|[+-])"), "json"),
    (re.compile(r"html(?:\+xml)?$"), "html"),
    (re.compile(r"[/+]xml$"), "xml"),
    (re.compile(r"urlencoded$"), "form"),
    (re.compile(r"(?:csv|tab-separated-values)$"), "csv"),
    (re.compile(r"(?:script|css)$"), "code"),
)
# A malformed or unusual type may still mention a format, as in `application/geojson` and `text/html charset=utf-8`.
_MENTIONS: tuple[tuple[re.Pattern[str], BodyFormat], ...] = (
    (re.compile(r"json"), "json"),
    (re.compile(r"html"), "html"),
    (re.compile(r"(?<!html\+)xml$"), "xml"),
)
_TEXT_TYPE = re.compile(r"^text/|json|xml$|script$|yaml$|urlencoded$|graphql$")
_BINARY_TYPE = re.compile(r"^(?:image|audio|video|font)/(?!svg)|pdf$|zip$|protobuf|grpc|msgpack|cbor|wasm$|postscript$")
_IMAGE_START = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP|....ftypavi[fs]|\x00\x00\x01\x00", re.DOTALL)

# A byte order mark, or the prefix with which Angular and Google guard JSON against `<script src>`.
_PREFIX = re.compile(rb"(?:\xef\xbb\xbf|\)\]\}',?)?\s*+")
# A log line such as `[INFO] started` or `[2026-01-05]` matches neither of these. One such as `[null] started` matches
# the second.
_CERTAIN_JSON_START = re.compile(rb'\{\s*+["}]|\[\s*+(?:["\[\]{]|-?\d++\s*+[,.\]])')
_LIKELY_JSON_START = re.compile(rb"\[\s*+(?:-?\d++[eE][+-]?\d++|true|false|null|NaN|-?Infinity)\s*+[,.\]]")
_HTML_START = re.compile(
    rb"(?>\s|<!--.{0,2000}?-->|<\?xml[^>]{0,200}>)*+"
    rb"<(?:!doctype html|(?:html|head|body|script|iframe|h[1-6]|div|font|table|a|style|title|b|br|p|ul|li|span|tr|form"
    rb"|section|main|meta|img)[\s>])",
    re.IGNORECASE | re.DOTALL,
)
_WHOLE_PAGE_START = re.compile(rb"<!doctype html|<html", re.IGNORECASE)
# XML seldom begins with these tags, whereas it may well begin with `<title>` or `<section>`.
_TYPICAL_HTML_START = re.compile(
    rb"<(?:!doctype html|html|head|body|div|p|script|span|form|table|a|ul|h1)\b", re.IGNORECASE
)
# Two or more fields and nothing else. `fetch` and `sendBeacon` label such a string as `text/plain`.
_QUERY_STRING = re.compile(rb"[\w.%\[\]-]++=[^\s&<>]*+(?>&[\w.%\[\]-]++=[^\s&<>]*+)++")


@lru_cache(maxsize=64)
def declared_format(media_type: str) -> BodyFormat | None:
    return next((format for pattern, format in _BY_MEDIA_TYPE if pattern.search(media_type)), None)


def likely_formats(media_type: str, text: bytes) -> list[BodyFormat]:
    """Return the formats that a UTF-8 body is likely to be in, the likeliest first. The list always ends with `text`.

    The start of the body is enough. A comparator goes on to the next format if its parser refuses the body.
    """
    start = _content_start(text)
    declared, by_content = declared_format(media_type), _formats_by_content(text, start)
    if declared is None:
        ordered = by_content
    elif _content_overrules_declared_format(declared, by_content, text, start):
        ordered = [*by_content, declared]
    elif declared == "xml" and by_content == ["html"] and not _WHOLE_PAGE_START.match(text, start):
        ordered = [declared]  # XML has elements named `<title>` and `<table>` too.
    else:
        ordered = [declared, *by_content]
    return list(dict.fromkeys([*ordered, "text"]))


def possible_formats(media_type: str, text: bytes) -> list[BodyFormat]:
    """Return the likeliest format of a whole body, and the others that its type and its content do not rule out.

    A body with the right label has just one. JSON Lines counts as `json`. Since masking searches every format as
    text too, `text` is left out where the body has more structure than that.
    """
    start = _content_start(text)
    declared, by_type = declared_format(media_type), _formats_by_type(media_type)
    if declared == "multipart":
        return ["multipart"]
    if _CERTAIN_JSON_START.match(text, start):
        return ["json"]
    if by_type == ("html",) and _TYPICAL_HTML_START.match(text, start):
        return ["html"]
    formats = [likely_formats(media_type, text)[0], *by_type]
    if text.startswith(b"<", start):
        formats = [format for format in formats if format not in ("json", "json_lines", "form")]
        if declared not in ("html", "xml"):
            formats += _formats_by_content(text, start)
            formats.append("html" if _TYPICAL_HTML_START.match(text, start) else "xml")
    elif _QUERY_STRING.fullmatch(text):
        formats.append("form")
    elif not by_type and _LIKELY_JSON_START.match(text, start):
        return ["json", "text"]
    structured = ("json" if format == "json_lines" else format for format in formats if format != "text")
    return list(dict.fromkeys(structured)) or ["text"]


def is_text_type(media_type: str) -> bool:
    return _TEXT_TYPE.search(media_type) is not None


def is_binary_type(media_type: str) -> bool:
    return _BINARY_TYPE.search(media_type) is not None


def is_image(media_type: str, data: bytes) -> bool:
    """Whether both the type and the first bytes say PNG, JPEG, GIF, WebP, AVIF or ICO."""
    return media_type.startswith("image/") and _IMAGE_START.match(data) is not None


def _content_start(text: bytes) -> int:
    prefix = _PREFIX.match(text)
    return prefix.end() if prefix else 0


@lru_cache(maxsize=64)
def _formats_by_type(media_type: str) -> tuple[BodyFormat, ...]:
    formats = [declared_format(media_type), *(format for pattern, format in _MENTIONS if pattern.search(media_type))]
    return tuple(format for format in dict.fromkeys(formats) if format)


def _formats_by_content(text: bytes, start: int) -> list[BodyFormat]:
    if _CERTAIN_JSON_START.match(text, start) or _LIKELY_JSON_START.match(text, start):
        return ["json", "json_lines"]
    if text.startswith(b"<", start):
        return ["html"] if _HTML_START.match(text, start) else ["xml"]
    return []


def _content_overrules_declared_format(
    declared: BodyFormat, by_content: list[BodyFormat], text: bytes, start: int
) -> bool:
    if declared == "multipart":
        return False
    if "json" in by_content:
        return declared not in ("json", "json_lines")
    if declared in ("html", "form"):  # Any text is valid in these, so only an XML declaration speaks against them.
        return by_content == ["xml"] and text.startswith(b"<?xml", start)
    if declared in ("csv", "code"):  # An error page is likely there, and other markup is not.
        return by_content == ["html"]
    return declared != "xml"
