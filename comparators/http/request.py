"""Compares request lines and request headers, without what Neo and other proxies added."""

from urllib.parse import unquote

from neo.comparators.core.collector import DifferenceCollector
from neo.comparators.core.limits import CannotCompare
from neo.comparators.core.named_place import place_at
from neo.comparators.core.truncate import truncate
from neo.comparators.form import compare_fields, compare_value, read_form
from neo.comparators.http.header import compare_headers
from neo.http.urls import is_cache_buster, split_url
from neo.place import Step
from neo.record import Headers, Request


def compare_request_head(
    base: Request, new: Request, base_headers: Headers, new_headers: Headers, collector: DifferenceCollector
) -> None:
    def request_lines() -> tuple[str, str]:
        return _request_line(base), _request_line(new)

    collector.comparator = "request"
    collector.compare_strings(place_at(Step("method")), base.method.upper(), new.method.upper(), request_lines)
    if base.url != new.url:
        (_, base_path, base_query), (_, new_path, new_query) = split_url(base.url), split_url(new.url)
        compare_value(
            place_at(Step("url_path")), _decode_path(base_path), _decode_path(new_path), collector, request_lines
        )
        base_query, new_query = _blank_cache_busters(base_query), _blank_cache_busters(new_query)
        try:
            compare_fields(read_form(base_query), read_form(new_query), collector, Step("query"), request_lines)
        except CannotCompare:
            collector.compare_strings(place_at(Step("query")), base_query, new_query, request_lines)
    if base_headers != new_headers:
        compare_headers(base_headers, new_headers, collector)


def _blank_cache_busters(query: str) -> str:
    """A cache buster's value differs each time. One that comes or goes is still a change."""
    parameters = ((parameter, parameter.partition("=")[0]) for parameter in query.split("&"))
    return "&".join(f"{name}=0" if is_cache_buster(name) else parameter for parameter, name in parameters)


def _decode_path(path: str) -> str:
    """Percent-decode a path. An encoded slash stays encoded, because it does not separate segments."""
    return "/".join(unquote(segment, errors="backslashreplace").replace("/", "%2F") for segment in path.split("/"))


def _request_line(request: Request) -> str:
    """Format the request line as it was sent, with one parameter on each line."""
    _, path, query = split_url(request.url)
    parameters = [truncate(parameter, 400) for parameter in query.split("&")[:38] if parameter]
    return f"{request.method} {truncate(path, 400)}" + ("\n  ?" + "\n  &".join(parameters) if parameters else "")
