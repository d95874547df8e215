"""Says which headers are dropped when a saved request is sent again, and which are valid."""

import re

from neo.http.heads import HTTP_TOKEN
from neo.http.tag import BAGGAGE, TAG_HEADERS
from neo.mask_token import TOKEN

CONNECTION_HEADERS = frozenset(
    b"host connection keep-alive proxy-connection te transfer-encoding content-length expect alt-used".split()
)
"""These describe the connection on which a request was saved, so they are never sent again."""

DROPPED_BY_REPLAY = frozenset({b"if-none-match", b"if-modified-since", b"if-range"})
"""With these, both builds would answer with an empty 304."""

_CREDENTIAL_HEADERS = "authorization|cookie2?|proxy-.*"
_ROUTING_HEADERS = "forwarded|x-forwarded-.*|x-original-url|x-rewrite-url|x-(?:http-)?method(?:-override)?"
_HTTP_CLIENT_HEADERS = "upgrade|accept-encoding"
# With these, a recorder would store the load as mirrored traffic.
_TRACING_HEADERS = "|".join([*TAG_HEADERS, BAGGAGE, "traceparent", "tracestate"])
DROPPED_BY_LOAD = re.compile(
    f"{_CREDENTIAL_HEADERS}|{_ROUTING_HEADERS}|{_HTTP_CLIENT_HEADERS}|{_TRACING_HEADERS}".encode(), re.IGNORECASE
)

_NAME = re.compile(HTTP_TOKEN)
_FORBIDDEN_IN_VALUE = re.compile(rb"[\r\n\x00]")


def is_dropped_when_resent(name: str, value: str) -> bool:
    """Return whether a stored header is left out when its request is sent again.

    A masked credential would only get a 401 from every build, and a body is stored without its content encoding.
    """
    return bool(TOKEN.search(value)) or name.lower() == "content-encoding"


def is_valid_header(name: bytes, value: bytes) -> bool:
    return bool(_NAME.fullmatch(name)) and not _FORBIDDEN_IN_VALUE.search(value)
