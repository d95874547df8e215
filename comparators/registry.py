"""The formats of a body, and which one a body is in: by its content type or, where that is wrong, by its content."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from neo.comparators.core.collector import Notes
from neo.comparators.core.limits import MAX_STRUCTURED_CHARS, Unfit
from neo.comparators.form import compare_fields, read_form, read_multipart
from neo.comparators.json.parse import read_json, read_json_lines
from neo.comparators.json.walk import compare_json
from neo.comparators.markup.html import compare_html
from neo.comparators.markup.html_elements import HtmlDocument
from neo.comparators.markup.xml import compare_xml, read_xml
from neo.comparators.text import compare_text


class Format(NamedTuple):
    name: str
    comparator: str
    read: Callable[[str], Any]
    compare: Callable[[Any, Any, Notes], None]


JSON = Format("JSON", "json", read_json, compare_json)
JSON_LINES = Format("JSON Lines", "json", read_json_lines, compare_json)
HTML = Format("HTML", "html", HtmlDocument, compare_html)
XML = Format("XML", "xml", read_xml, compare_xml)
FORM = Format("form", "text", read_form, compare_fields)
MULTIPART = Format("multipart", "text", read_multipart, compare_fields)
TEXT = Format("text", "text", str, compare_text)

_BY_TYPE = (
    (re.compile(r"(?:ndjson|jsonl|json-?lines|json-seq)$"), JSON_LINES),
    (re.compile(r"[/+-]json(?:$|[+-])"), JSON),
    (re.compile(r"html(?:\+xml)?$"), HTML),
    (re.compile(r"[/+]xml$"), XML),
    (re.compile(r"urlencoded$"), FORM),
    (re.compile(r"^multipart/"), MULTIPART),
)
_HTML_START = re.compile(
    r"<(?:!doctype html|(?:html|head|body|script|iframe|h[1-6]|div|font|table|a|style|title|b|br|p|ul|li|span|tr|form"
    r"|section|main|meta|img)[\s>])",
    re.IGNORECASE,
)
_PROLOGUE = re.compile(r"(?:\s|<!--.{0,2000}?-->|<\?xml[^>]{0,200}>)*+", re.DOTALL)


class Document(NamedTuple):
    format: Format
    value: Any
    fallback: str | None = None
    """Why it is text, though its type or its start promised more."""


def read_document(text: str, media_type: str) -> Document:
    declared = next((format for pattern, format in _BY_TYPE if pattern.search(media_type)), None)
    text = text.removeprefix("\ufeff")
    candidates = _candidates(text, declared)
    if candidates and len(text) > MAX_STRUCTURED_CHARS:
        return Document(TEXT, text, f"larger than {MAX_STRUCTURED_CHARS // 1_000_000} MB")
    causes = {}
    for format in candidates:
        try:
            return Document(format, format.read(text))
        except Unfit as error:
            causes[format] = error.cause
    return Document(TEXT, text, causes.get(declared or HTML))


def _candidates(text: str, declared: Format | None) -> list[Format]:
    opening = text[:4000].lstrip()
    by_content: list[Format] = []
    if opening.startswith(("{", "[")):
        by_content = [JSON, JSON_LINES] if "\n" in text.strip() else [JSON]
    elif opening.startswith("<"):
        prologue = _PROLOGUE.match(opening)
        by_content = [HTML] if _HTML_START.match(opening, prologue.end() if prologue else 0) else [XML]
    if declared is None:
        return by_content
    # Any text parses as HTML or as a form, so there the content has the first word.
    says_otherwise = JSON in by_content or (by_content == [XML] and opening.startswith("<?xml"))
    if declared in (HTML, FORM) and says_otherwise:
        return [*by_content, declared]
    if declared is XML and not opening[:15].lower().startswith(("<!doctype html", "<html")):
        return [XML, *(format for format in by_content if format not in (HTML, XML))]
    return list(dict.fromkeys([declared, *by_content]))
