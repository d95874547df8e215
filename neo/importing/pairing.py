"""Pairs the requests of two recordings of one visit. No I/O.

A client sends its requests in another order each time, and puts the time or a cache buster into some URLs. So the
closest matches are paired first. Among equally close ones, the nth of one recording takes the nth of the other.
"""

import hashlib
import json
import re
from collections import defaultdict, deque
from collections.abc import Hashable, Mapping, Sequence
from urllib.parse import parse_qsl

from neo.http.urls import is_cache_buster, split_url
from neo.mask_token import tokens_to_placeholders
from neo.record import Record, Request
from neo.routes import concrete_route

MatchKeys = tuple[Hashable, ...]

_UNIX_TIME = re.compile(r"(\d{10})(?:\d{3})?")
_BOUNDARY = re.compile(r'boundary="?([^;"\s]+)', re.IGNORECASE)
_DAY_SECONDS = 24 * 3600


def match_keys(masked: Record) -> MatchKeys:
    """Return what another request must share with this one, from the closest match to the loosest.

    Mask tokens differ between mirror ids, so a key holds only the kind of each masked value.
    """
    request, now = masked.request, masked.started_at.timestamp()
    url = split_url(tokens_to_placeholders(request.url))
    endpoint = request.method, url.path, concrete_route(request).operation
    query = sorted(pair for pair in parse_qsl(url.query, keep_blank_values=True) if not is_cache_buster(pair[0]))
    stable = [(name, value) for name, value in query if not _is_current_time(value, now)]
    return tuple((endpoint, tuple(each), body) for body in (_body_hash(request), None) for each in (query, stable))


def pair_requests(requests: Sequence[MatchKeys], stored: Mapping[str, MatchKeys]) -> dict[int, str]:
    """Return the mirror id that each request takes, by the request's index. Some may have none."""
    paired: dict[int, str] = {}
    free = set(stored)
    for closeness in range(len(requests[0])):
        candidates: defaultdict[Hashable, deque[str]] = defaultdict(deque)
        for mirror_id in sorted(free):
            candidates[stored[mirror_id][closeness]].append(mirror_id)
        for index, keys in enumerate(requests):
            if index not in paired and (ids := candidates.get(keys[closeness])):
                paired[index] = ids.popleft()
                free.remove(paired[index])
    return paired


def _is_current_time(value: str, now: float) -> bool:
    clock = _UNIX_TIME.fullmatch(value)
    return clock is not None and abs(int(clock[1]) - now) < _DAY_SECONDS


def _body_hash(request: Request) -> bytes:
    """The order of JSON keys and a multipart boundary do not count."""
    text = tokens_to_placeholders(request.body or "")
    try:
        text = json.dumps(json.loads(text), sort_keys=True)
    except (ValueError, RecursionError):
        if boundary := _BOUNDARY.search(request.header("content-type") or ""):
            text = text.replace(boundary[1], "")
    return hashlib.sha256(request.body_base64 or text.encode()).digest()
