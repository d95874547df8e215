"""A request's line and headers, less what Neo and the proxies on the way added."""

import re
from urllib.parse import unquote

from neo.comparators.core.collector import Notes, Place
from neo.comparators.core.limits import Unfit
from neo.comparators.core.truncate import clipped
from neo.comparators.form import compare_fields, compare_value, read_form
from neo.comparators.http.header import compare_headers
from neo.http.tag import BAGGAGE, BAGGAGE_KEY, NO_CACHE, TAG_HEADERS
from neo.http.urls import split_url
from neo.record import Headers, Request

_ADDED_ON_THE_WAY = re.compile(
    r"host|via|forwarded|x-forwarded-.*|x-real-ip|traceparent|tracestate|b3|x-b3-.*|uber-trace-id"
    r"|sentry-trace|x-amzn-trace-id|x-cloud-trace-context|x-datadog-.*"
)
_NO_CACHE_ITEM = re.compile(rf"(?:^|, ?){NO_CACHE}")


def without_additions(headers: Headers, own_headers: set[str]) -> Headers:
    kept = []
    for name, value in headers:
        lowered = name.lower()
        if lowered in own_headers or lowered in TAG_HEADERS or _ADDED_ON_THE_WAY.fullmatch(lowered):
            continue
        own = _NO_CACHE_ITEM.sub("", value) if NO_CACHE in value else value
        if lowered == BAGGAGE:
            members = map(str.strip, own.split(","))
            own = ",".join(member for member in members if not member.startswith((f"{BAGGAGE_KEY}=", "sentry-")))
        if own or not value:
            kept.append((name, own))
    return kept


def compare_request_head(
    base: Request, new: Request, base_headers: Headers, new_headers: Headers, notes: Notes
) -> None:
    def request_lines() -> tuple[str, str]:
        return _request_line(base), _request_line(new)

    notes.comparator = "request"
    notes.text(Place("method"), base.method.upper(), new.method.upper(), request_lines)
    if base.url != new.url:
        (_, base_path, base_query), (_, new_path, new_query) = split_url(base.url), split_url(new.url)
        compare_value(Place("path"), _decoded(base_path), _decoded(new_path), notes, request_lines)
        try:
            compare_fields(read_form(base_query), read_form(new_query), notes, "query", request_lines)
        except Unfit:
            notes.text(Place("query"), base_query, new_query, request_lines)
    if base_headers != new_headers:
        compare_headers(base_headers, new_headers, notes)


def _decoded(path: str) -> str:
    """An encoded slash is not a slash."""
    return "/".join(unquote(segment, errors="backslashreplace").replace("/", "%2F") for segment in path.split("/"))


def _request_line(request: Request) -> str:
    """As it was sent, with one parameter a line."""
    _, path, query = split_url(request.url)
    parameters = [clipped(parameter, 400) for parameter in query.split("&")[:38] if parameter]
    return f"{request.method} {clipped(path, 400)}" + ("\n  ?" + "\n  &".join(parameters) if parameters else "")
