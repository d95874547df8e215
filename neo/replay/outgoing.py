"""Decides whether `neo replay` sends a saved request, and builds the head that it sends."""

import re
from dataclasses import dataclass

from neo.capture.filters import copy_skip_reason, may_post_queries
from neo.http.agent import is_agent_path
from neo.http.heads import SAFE_METHODS, RawHeaders, RequestHead
from neo.http.target import Target
from neo.rules.mirror import MirrorRules
from neo.sources.headers import CONNECTION_HEADERS, DROPPED_BY_REPLAY, is_valid_header
from neo.sources.saved_request import SavedRequest

_SAFE_METHODS = frozenset(method.decode() for method in SAFE_METHODS)
_OVERRIDE = re.compile(rb"(?i)^x-(?>http-)?method(?>-override)?$|[?&](?>_method=|query=(?>%20|%0a|\+)*mutation)")
"""With these, a GET may stand for a write."""
_CAUSES = {
    "filter": "left out by the [mirror] rules",
    "upgrade": "an upgrade, such as a WebSocket",
    "event_stream": "an event stream",
    "one_time_credential": "a logout, callback or one-time credential (to send it, name it in [mirror] include)",
}


@dataclass(frozen=True)
class Outgoing:
    methods: frozenset[str]
    headers: RawHeaders
    """The headers of `--header`. Each replaces the saved headers of the same name."""
    rules: MirrorRules
    visits: bool = False
    """Each build then has its own state and credentials, so a logout or a one-time credential does no harm."""

    def skip_reason(self, saved: SavedRequest) -> str | None:
        head = RequestHead(saved.method.encode(), saved.path, saved.headers)
        if is_agent_path(saved.path):
            return "a request to Neo's own agent"
        only_queries = saved.method not in self.methods
        if only_queries and not ("GET" in self.methods and may_post_queries(head, self.rules)):
            return "a method that --methods does not name"
        if not all(is_valid_header(name, value) for name, value in saved.headers):
            return "a header that HTTP cannot carry"
        cause = copy_skip_reason(head, self.rules, saved.body, only_queries=only_queries)
        if self.visits and cause == "one_time_credential":
            return None
        return cause and _CAUSES[cause]

    def is_safe(self, saved: SavedRequest) -> bool:
        """Whether sending the request twice does no more than sending it once, whatever `--methods` names."""
        if _OVERRIDE.search(saved.path) or any(_OVERRIDE.search(name) for name, _ in (*saved.headers, *self.headers)):
            return False
        return Outgoing(_SAFE_METHODS, (), self.rules).skip_reason(saved) is None

    def without_given(self, saved: SavedRequest) -> SavedRequest:
        """Leave out the saved headers that `--header` replaces."""
        given = {name.lower() for name, _ in self.headers}
        return saved._replace(headers=[header for header in saved.headers if header[0].lower() not in given])

    def build_head(self, saved: SavedRequest, target: Target) -> RequestHead:
        given = {name.lower() for name, _ in self.headers}
        headers = [(b"Host", target.authority.encode())] if b"host" not in given else []
        dropped = CONNECTION_HEADERS | DROPPED_BY_REPLAY | given
        headers += [(name, value) for name, value in saved.headers if name.lower() not in dropped]
        headers += self.headers
        if saved.body or saved.method in ("POST", "PUT", "PATCH"):
            headers.append((b"Content-Length", b"%d" % len(saved.body)))
        return RequestHead(saved.method.encode(), saved.path, headers)
