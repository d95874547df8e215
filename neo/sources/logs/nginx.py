"""nginx's access log as JSON. Each site chooses its keys, so these are the variables' names and their usual aliases."""

from neo.sources.logs.line import Line, header_name
from neo.sources.saved_request import SavedRequest

_HEADER_ALIASES = {
    "user_agent": ("http_user_agent", "user_agent", "useragent", "agent"),
    "referer": ("http_referer", "http_referrer", "referer", "referrer"),
    "content_type": ("http_content_type", "content_type"),
}
_ALIASES = {alias for aliases in _HEADER_ALIASES.values() for alias in aliases}
_NOT_HEADERS = {"http_method", "http_status", "http_version", "http_protocol", "http_host", *_ALIASES}


def parse_nginx_json(line: Line) -> SavedRequest | None:
    if not line.fields or not (request_line := _request_line(line)):
        return None
    headers = [(header_name(name), line.first(*aliases)) for name, aliases in _HEADER_ALIASES.items()]
    others = [key for key in line.fields if key.startswith("http_") and key not in _NOT_HEADERS]
    return line.request(
        request_line,
        headers=headers + [(header_name(key.removeprefix("http_")), line.first(key)) for key in others],
        time=line.first("msec", "time_iso8601", "time_local", "time", "timestamp", "@timestamp", "ts"),
        status=line.first("status", "http_status", "response_status", "status_code", "response"),
        host=line.first("http_host", "host", "vhost", "server_name"),
        body=line.first("request_body"),
        body_size=line.first("content_length", "http_content_length"),
    )


def _request_line(line: Line) -> bytes:
    """`$request` and `$request_uri` are as the client sent them. `$uri` may be rewritten, and has no query."""
    request, method = line.first("request"), line.first("request_method", "method", "http_method")
    if b" HTTP/" in request:
        return request
    target = line.first("request_uri", "request", "uri", "path", "url")
    if not (method and target):
        return request if b" /" in request else b""
    if b"?" not in target and (query := line.first("args", "query_string", "request_query", "query")):
        target += b"?" + query.removeprefix(b"?")
    return method + b" " + target
