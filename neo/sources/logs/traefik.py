"""Traefik's access log as JSON. Each header that it is set to keep is a field such as `request_User-Agent`."""

from neo.sources.logs.line import Line, logged_value
from neo.sources.saved_request import SavedRequest

_HEADER = "request_"


def parse_traefik(line: Line) -> SavedRequest | None:
    if "requestpath" not in line.fields or "requestmethod" not in line.fields:
        return None
    keys = [key for key in line.fields if key.startswith(_HEADER)]
    return line.request(
        line.first("requestmethod") + b" " + line.first("requestpath"),
        headers=[(logged_value(key.removeprefix(_HEADER).title()), line.first(key)) for key in keys],
        time=line.first("startutc", "startlocal", "time"),
        status=line.first("downstreamstatus", "originstatus"),
        host=line.first("requestaddr", "requesthost"),
        body_size=line.first("requestcontentsize"),
    )
