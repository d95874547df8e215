"""Caddy's access log, as JSON or in its console format."""

from neo.sources.logs.line import Line, logged_value
from neo.sources.saved_request import SavedRequest


def parse_caddy(line: Line) -> SavedRequest | None:
    request = line.fields.get("request")
    if not (isinstance(request, dict) and "uri" in request):
        return None
    # Errors and the reverse proxy log the same request again. The console format has the logger before the JSON.
    if b"http.log.access" not in (line.first("logger") or line.text.partition(b"{")[0] or b"http.log.access"):
        return None
    logged = request.get("headers")
    headers = [
        (logged_value(name), logged_value(value))
        for name, values in (logged.items() if isinstance(logged, dict) else ())
        for value in (values if isinstance(values, list) else [values])
    ]
    return line.request(
        logged_value(request.get("method")) + b" " + logged_value(request["uri"]),
        headers=headers,
        time=line.first("ts"),
        status=line.first("status"),
        host=logged_value(request.get("host")),
        body_size=dict(headers).get(b"Content-Length") or line.first("bytes_read"),
    )
