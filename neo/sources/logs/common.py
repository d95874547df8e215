"""The common and combined log formats, which Apache, nginx and Traefik write by default."""

import re2

from neo.sources.logs.line import BYTES, QUOTED, Line, unescape
from neo.sources.saved_request import SavedRequest

_ENTRY = re2.compile(rb"\[([^\[\]]+)\]\s+%s\s+(\S+)\s+\S+(?:\s+%s\s+%s)?" % (QUOTED, QUOTED, QUOTED), BYTES)


def parse_common(line: Line) -> SavedRequest | None:
    if (entry := _ENTRY.search(line.text)) is None:
        return None
    time, request_line, status, referer, agent = (unescape(part or b"") for part in entry.groups())
    return line.request(request_line, headers=[(b"Referer", referer), (b"User-Agent", agent)], time=time, status=status)
