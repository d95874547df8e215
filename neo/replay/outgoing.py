"""Whether a saved request is sent, and as what."""

import re
from dataclasses import dataclass

from neo.capture.filters import why_not_copied
from neo.http.heads import TOKEN, RawHeaders, RequestHead
from neo.http.target import Target
from neo.rules.mirror import MirrorRules
from neo.sources.saved_request import SavedRequest

# They describe the saved connection, or a cache that would turn both answers into an empty 304.
_STALE_HEADERS = frozenset(
    b"host connection keep-alive proxy-connection te transfer-encoding content-length expect alt-used "
    b"if-none-match if-modified-since if-range".split()
)
_CAUSES = {
    "filter": "left out by the [mirror] rules",
    "upgrade": "an upgrade, such as a WebSocket",
    "event_stream": "an event stream",
    "one_time_credential": "a logout, callback or one-time credential that no [mirror] include names",
}
_NAME = re.compile(TOKEN)
_CONTROL = re.compile(rb"[\r\n\x00]")


@dataclass(frozen=True)
class Outgoing:
    methods: frozenset[str]
    headers: RawHeaders
    """From the command line. Each replaces the saved ones of its name."""
    rules: MirrorRules

    def why_not(self, saved: SavedRequest) -> str | None:
        if saved.method not in self.methods:
            return "a method that --methods does not name"
        if not all(_is_header(name, value) for name, value in saved.headers):
            return "a header that HTTP cannot carry"
        cause = why_not_copied(RequestHead(saved.method.encode(), saved.path, saved.headers), self.rules)
        return cause and _CAUSES[cause]

    def head(self, saved: SavedRequest, target: Target) -> RequestHead:
        given = {name.lower() for name, _ in self.headers}
        headers = [(b"Host", target.authority.encode())] if b"host" not in given else []
        headers += [pair for pair in saved.headers if pair[0].lower() not in _STALE_HEADERS | given]
        headers += self.headers
        if saved.body or saved.method in ("POST", "PUT", "PATCH"):
            headers.append((b"Content-Length", b"%d" % len(saved.body)))
        return RequestHead(saved.method.encode(), saved.path, headers)


def parse_header(text: str) -> tuple[bytes, bytes]:
    """From `Name: value`. The error does not quote it, since it is usually a credential."""
    name, colon, value = (part.strip() for part in text.encode(errors="surrogateescape").partition(b":"))
    if not (colon and _is_header(name, value)) or name.lower() in (b"content-length", b"transfer-encoding"):
        raise ValueError("give a header on one line as 'Name: value', other than the body's length")
    return name, value


def _is_header(name: bytes, value: bytes) -> bool:
    return bool(_NAME.fullmatch(name)) and not _CONTROL.search(value)
