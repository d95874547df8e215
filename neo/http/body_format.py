"""Decides which format a body is in. Masking and the comparators both ask here, so they agree.

Servers mislabel bodies, so the first bytes count as well as the content type.
"""

import re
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
_TEXT_TYPE = re.compile(r"^text/|json|xml$|script$|yaml$|urlencoded$|graphql$")
_BINARY_TYPE = re.compile(r"^(?:image|audio|video|font)/(?!svg)|pdf$|zip$|protobuf|grpc|msgpack|cbor|wasm$|postscript$")

# A byte order mark, or the prefix with which Angular and Google guard JSON against `<script src>`.
_LEAD = re.compile(rb"(?:\xef\xbb\xbf|\)\]\}',?)?\s*+")
# A log line such as `[INFO] started` or `[2026-01-05]` does not match.
_JSON_START = re.compile(
    rb'\{\s*+["}]|\[\s*+(?:["\[\]{]|(?:-?\d++(?:[eE][+-]?\d++)?|true|false|null|NaN|-?Infinity)\s*+[,.\]])'
)
_HTML_START = re.compile(
    rb"(?:\s|<!--.{0,2000}?-->|<\?xml[^>]{0,200}>)*+"
    rb"<(?:!doctype html|(?:html|head|body|script|iframe|h[1-6]|div|font|table|a|style|title|b|br|p|ul|li|span|tr|form"
    rb"|section|main|meta|img)[\s>])",
    re.IGNORECASE | re.DOTALL,
)
_WHOLE_PAGE_START = re.compile(rb"<!doctype html|<html", re.IGNORECASE)


def declared_format(media_type: str) -> BodyFormat | None:
    return next((format for pattern, format in _BY_MEDIA_TYPE if pattern.search(media_type)), None)


def likely_formats(media_type: str, text: bytes) -> list[BodyFormat]:
    """The formats that a UTF-8 body may be in, the likeliest first. The last is always `text`.

    Masking reads the body as the first. A comparator goes on to the next if its parser refuses the body.
    """
    lead = _LEAD.match(text)
    start = lead.end() if lead else 0
    declared, by_content = declared_format(media_type), _formats_by_content(text, start)
    if declared is None:
        ordered = by_content
    elif _content_overrules(declared, by_content, text, start):
        ordered = [*by_content, declared]
    elif declared == "xml" and by_content == ["html"] and not _WHOLE_PAGE_START.match(text, start):
        ordered = [declared]  # XML has elements named `<title>` and `<table>` too.
    else:
        ordered = [declared, *by_content]
    return list(dict.fromkeys([*ordered, "text"]))


def is_text_type(media_type: str) -> bool:
    return _TEXT_TYPE.search(media_type) is not None


def is_binary_type(media_type: str) -> bool:
    return _BINARY_TYPE.search(media_type) is not None


def _formats_by_content(text: bytes, start: int) -> list[BodyFormat]:
    if _JSON_START.match(text, start):
        return ["json", "json_lines"]
    if text.startswith(b"<", start):
        return ["html"] if _HTML_START.match(text, start) else ["xml"]
    return []


def _content_overrules(declared: BodyFormat, by_content: list[BodyFormat], text: bytes, start: int) -> bool:
    if declared == "multipart":
        return False
    if "json" in by_content:
        return declared not in ("json", "json_lines")
    if declared == "html":  # A fragment of a page may begin with any tag.
        return by_content == ["xml"] and text.startswith(b"<?xml", start)
    if declared in ("csv", "code"):  # An error page is likely there, and other markup is not.
        return by_content == ["html"]
    return declared != "xml"
