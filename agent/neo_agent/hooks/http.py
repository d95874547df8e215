"""What the hooks of all HTTP clients share: the form of a call, and how it is matched.

An answer's `ending` is "complete", "cut" if the server closed early, "unread" if N stopped reading the body, or the
error that N got while reading it.
"""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Any
from urllib.parse import urlsplit

from neo_agent.hooks.calls import Unanswered, give_up, raise_recorded_error
from neo_agent.hooks.values import decode_error
from neo_agent.session import Call, Replaying

_READS = ("GET", "HEAD", "OPTIONS", "QUERY")
# These choose what a server answers. Others, such as dates, signatures and trace ids, differ between equal calls.
_SELECTING = re.compile(r"accept|accept-language|authorization|cookie|range|if-.*|.*api-?key", re.IGNORECASE)
_SIGNATURES = ("AWS4-", "OAuth ", "Digest ")
# These name the operation where all operations share one path.
_OPERATION = ("x-amz-target", "soapaction")
# A segment with a digit is an id, unless it is a version such as v1.
_ID = re.compile(r"(?<=/)(?!v\d+(?>/|$))[^/\d]*\d[^/]*")


def http_call(method: str, url: str, headers: Iterable[tuple[str | bytes, object]], body: bytes | None) -> Call:
    """`body` is None for a stream. The hook adds its bytes as they are sent."""
    pairs = [[_text(name), _text(value)] for name, value in headers]
    ask = {"method": method, "url": url, "headers": pairs, "body": body or b"", "is_streamed": body is None}
    return Call("http", ask, is_write=method.upper() not in _READS)


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def answer_for(session: Replaying, call: Call) -> dict[str, Any]:
    """N's answer, or N's error raised again. Nothing is made up, since no answer of an API is harmless."""
    # N's copy of a stream stops where its sending did, so N+1's whole stream would be a false difference.
    index = session.peek(call, _endpoint)
    if call.ask["is_streamed"] and index is not None and _may_be_cut_short(earlier := session.recorded[index]):
        call.ask["body"] = call.ask["body"][: len(earlier.ask["body"])]
    if (recorded := session.match(call, _request, _endpoint)) is None:
        raise Unanswered(f"this {call.ask['method']} request")
    raise_recorded_error(call, recorded)
    if recorded.answer is None:
        give_up(session, "N was still waiting for an HTTP response when its request ended.")
    call.answer = {"status": recorded.answer["status"]}
    return recorded.answer


def _may_be_cut_short(call: Call) -> bool:
    is_refused_early = not call.ask["body"] and any(name.lower() == "expect" for name, _ in call.ask["headers"])
    return bool(call.ask["is_streamed"] and (call.error or is_refused_early))


def body_chunks(session: Replaying, answer: dict[str, Any]) -> Iterator[bytes]:
    """The body in the pieces in which N got it, and then whatever ended it."""
    start = 0
    for size in answer["chunks"]:
        yield answer["body"][start : start + size]
        start += size
    if answer["ending"] == "unread":
        give_up(session, "N+1 read further into an HTTP response than N did.")
    if isinstance(answer["ending"], dict):
        raise decode_error(answer["ending"])


def _request(call: Call) -> Hashable:
    selecting = [
        (name.lower(), value)
        for name, value in call.ask["headers"]
        if _SELECTING.fullmatch(name) and not value.startswith(_SIGNATURES)
    ]
    return _endpoint(call), call.ask["url"], call.ask["body"], tuple(sorted(selecting))


def _endpoint(call: Call) -> Hashable:
    """A read must name the very same resource. A write may name another id."""
    url = urlsplit(call.ask["url"])
    operation = tuple(value for name, value in call.ask["headers"] if name.lower() in _OPERATION)
    return call.ask["method"], url.netloc, _ID.sub("*", url.path) if call.is_write else url.path, operation
