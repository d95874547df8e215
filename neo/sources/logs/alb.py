"""The access log of an AWS Application Load Balancer. A Classic Load Balancer's lacks only the first field."""

import re2

from neo.http.urls import split_url
from neo.sources.logs.line import BYTES, QUOTED, Line, unescape
from neo.sources.saved_request import SavedRequest

# The time of the reply; the balancer, client and target; three durations; two statuses; two sizes.
_ENTRY = re2.compile(
    rb"(\d{4}-\d\d-\d\dT\S+)(?:\s+\S+){3}(?:\s+-?[\d.]+){3}\s+(\S+)\s+\S+\s+\d+\s+\d+\s+%s\s+%s" % (QUOTED, QUOTED)
    + rb'(?:.*?"\s+\S+\s+(\d{4}-\d\d-\d\dT\S+))?',
    BYTES,
)


def parse_alb(line: Line) -> SavedRequest | None:
    if (entry := _ENTRY.search(line.text)) is None:
        return None
    answered_at, status, request_line, agent, received_at = (unescape(part or b"") for part in entry.groups())
    origin = split_url(request_line.partition(b" ")[2].decode("latin-1")).origin
    return line.request(
        request_line,
        headers=[(b"User-Agent", agent)],
        time=received_at or answered_at,
        status=status,
        host=origin.partition("://")[2].encode("latin-1"),
    )
