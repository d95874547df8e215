"""The access logs of Envoy and Istio: their default text formats, and JSON with Istio's or Envoy Gateway's keys."""

import re2

from neo.sources.logs.line import BYTES, Line, header_name
from neo.sources.saved_request import SavedRequest

# Istio puts more fields between the response flags and the four numbers. Envoy does not escape quotes.
_ENTRY = re2.compile(
    rb'\[(\d{4}-[^\]]+)\] +"(.*?)" +(\d+) .*? (\d+) +\d+ +\d+ +\S+ +"([^"]*)" +"(.*?)" +"([^"]*)" +"([^"]*)" +"', BYTES
)
_HEADERS = ("user_agent", "referer", "accept", "accept_language", "x_forwarded_for")


def parse_envoy_text(line: Line) -> SavedRequest | None:
    if b'" "' not in line.text or (entry := _ENTRY.search(line.text)) is None:
        return None
    time, request_line, status, received, forwarded_for, agent, request_id, host = entry.groups()
    headers = [(b"User-Agent", agent), (b"X-Forwarded-For", forwarded_for), (b"X-Request-Id", request_id)]
    return line.request(request_line, headers=headers, time=time, status=status, host=host, body_size=received)


def parse_envoy_json(line: Line) -> SavedRequest | None:
    if "response_code" not in line.fields or line.fields.keys().isdisjoint(("path", "x-envoy-origin-path")):
        return None
    headers = [(header_name(key), line.first(key, key.replace("_", "-"))) for key in _HEADERS]
    return line.request(
        line.first("method") + b" " + line.first("x-envoy-origin-path", "path"),
        headers=[*headers, (b"X-Request-Id", line.first("request_id", "x-request-id"))],
        time=line.first("start_time", "timestamp"),
        status=line.first("response_code"),
        host=line.first("authority", ":authority"),
        body_size=line.first("bytes_received"),
    )
