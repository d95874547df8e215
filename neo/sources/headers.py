"""Facts about headers that every command needs before it sends a saved request."""

import re

from neo.http.heads import TOKEN

CONNECTION_HEADERS = frozenset(
    b"host connection keep-alive proxy-connection te transfer-encoding content-length expect alt-used".split()
)
"""These describe the connection on which a request was saved, so they are never sent again."""

_NAME = re.compile(TOKEN)
_FORBIDDEN_IN_VALUE = re.compile(rb"[\r\n\x00]")


def is_valid_header(name: bytes, value: bytes) -> bool:
    return bool(_NAME.fullmatch(name)) and not _FORBIDDEN_IN_VALUE.search(value)
