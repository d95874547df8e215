"""A call as the stub keeps it, and the choice of N's call that matches a copy's. No I/O."""

import hashlib
import re
import time
from collections.abc import Sequence
from itertools import islice

import msgspec

from neo.http.heads import RequestHead
from neo.http.tag import new_exchange_id, without_tag
from neo.record import Failure, Request, header_text
from neo.routes import concrete_route, resource_of, route_template, same_endpoint

_BODY_START_BYTES = 16 * 1024
_MAX_CANDIDATES = 50
_WORD = re.compile(rb"\w+")


class Call(msgspec.Struct, frozen=True, array_like=True):
    id: str
    made_at: float
    method: bytes
    target: bytes
    headers: frozenset[tuple[bytes, bytes]]
    body_start: bytes
    digest: bytes
    """Two calls are equal if they have the same method, path, parameters and body."""


class Answer(msgspec.Struct, frozen=True, array_like=True):
    ended_at: float
    wire: bytes = b""
    """The reply as it was sent. It is empty if the call failed, or if the reply could not be kept."""
    failure: Failure | None = None
    error: str = ""


class CallReader:
    """Makes a `Call` of a request as it streams past."""

    def __init__(self, head: RequestHead) -> None:
        self._head = head
        self._body_start = b""
        path, _, query = head.path.partition(b"?")
        self._digest = hashlib.sha256(b"%b %b?%b\n" % (head.method, path, b"&".join(sorted(query.split(b"&")))))

    def add(self, content: bytes) -> None:
        self._body_start += content[: _BODY_START_BYTES - len(self._body_start)]
        self._digest.update(content)

    def finish(self) -> Call:
        head, headers = self._head, frozenset(without_tag(self._head.headers))
        return Call(
            new_exchange_id(), time.time(), head.method, head.path, headers, self._body_start, self._digest.digest()
        )


def find_equal(call: Call, candidates: Sequence[Call]) -> Call | None:
    """Among equal calls, the headers decide, and then the order of `candidates`."""
    equal = (one for one in candidates if one.digest == call.digest)
    return min(equal, key=lambda one: len(one.headers ^ call.headers), default=None)


def find_closest(call: Call, candidates: Sequence[Call]) -> Call | None:
    """Return the most similar call to the same endpoint. Its path may hold other ids."""
    (resource, segments), words = _endpoint(call), _words(call)

    def is_to_same_endpoint(one: Call) -> bool:
        other_resource, other_segments = _endpoint(one)
        return other_resource == resource and same_endpoint(other_segments, segments)

    def distance(one: Call) -> tuple[float, int]:
        other_words = _words(one)
        return len(words ^ other_words) / len(words | other_words), len(one.headers ^ call.headers)

    first = islice((one for one in candidates if one.method == call.method), _MAX_CANDIDATES)
    return min(filter(is_to_same_endpoint, first), key=distance, default=None)


def _endpoint(call: Call) -> tuple[str, tuple[str, ...]]:
    route = concrete_route(
        Request(method=call.method.decode(), url=header_text(call.target), body=header_text(call.body_start))
    )
    return resource_of(route), route_template(route).segments


def _words(call: Call) -> set[bytes]:
    return {*re.split(rb"[?&]", call.target), *_WORD.findall(b"%b %b" % (call.target, call.body_start[:4000]))}
