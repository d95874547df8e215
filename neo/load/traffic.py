"""Builds the workload of `--from`: a seeded sample of production's requests, in which each route keeps its share.

`neo.sources` reads the requests. This module adds what only a load test needs: it samples the newest period,
and leaves out masked values and the headers that carry credentials, routing or tracing.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from datetime import timedelta
from functools import lru_cache
from random import Random
from typing import NamedTuple

from neo.capture.filters import copy_skip_reason
from neo.errors import NeoError
from neo.files import MEGABYTE
from neo.http.heads import RequestHead
from neo.http.urls import split_url
from neo.load.plan import SENDABLE_HEADER_VALUE, TrafficSource
from neo.load.worker_config import LoadRequest
from neo.mask_token import TOKEN
from neo.masking import Masker
from neo.masking.preview import standalone_record
from neo.record import Request
from neo.routes import Routes, concrete_route, route_template
from neo.rules import load_rules
from neo.rules.mirror import MirrorRules
from neo.secret import MaskKey
from neo.sources.headers import CONNECTION_HEADERS, DROPPED_BY_LOAD, is_valid_header
from neo.sources.saved_request import INCOMPLETE_BODY, SavedRequest
from neo.sources.skipped import Skipped
from neo.sources.source import Source
from neo.sources.store import DAMAGED_SEGMENT, read_store
from neo.storage import Segment
from neo.text.formatting import count
from neo.text.printable import printable

_MAX_REQUESTS = 10_000
_MAX_SEGMENT_BYTES = 128 * MEGABYTE
_MAX_BODY_BYTES = 64 * 1024

_TOKEN_BYTES = re.compile(TOKEN.pattern.encode())
_UNUSABLE_BODY = "the body was withheld, or is over 64 KB"


class _Sample(NamedTuple):
    requests: list[SavedRequest]
    masked: Iterable[Request]
    """The same requests, masked. They give the routes their names, which go into the results."""
    warnings: list[str]


def sample_traffic(source: TrafficSource, seed: int) -> tuple[list[LoadRequest], list[str]]:
    """Return the requests, and a warning for each reason why some were left out."""
    draw = _sample_file if source.is_file else _sample_store
    sample, masked, warnings = draw(source, Random(seed))
    if not sample:
        raise NeoError(" ".join([f"{source.store} has no request that can be sent.", *warnings]))
    return list(map(_to_load_request, sample, _route_names(masked))), warnings


def _sample_store(source: TrafficSource, rng: Random) -> _Sample:
    skipped = Skipped()
    requests = read_store(
        source.store, skipped, pool=source.pool, sample=lambda found: _sample_segments(found, source.last, rng)
    )
    sample = _sample_requests(requests, source.methods, skipped, rng)
    return _Sample(sample, map(_to_request, sample), _format_warnings(skipped))


def _sample_file(source: TrafficSource, rng: Random) -> _Sample:
    skipped, masker = Skipped(), Masker(load_rules(None).mask, MaskKey.from_secret(None))
    sample = _sample_requests(_read_file(source, skipped), source.methods, skipped, rng)
    masked = (masker.mask(standalone_record(_to_request(saved), None)).request for saved in sample)
    return _Sample(sample, masked, [f"{printable(line)}." for line in skipped.format_lines()])


def _to_request(saved: SavedRequest) -> Request:
    return Request(method=saved.method, url=saved.path.decode(), body=saved.body.decode(errors="replace"))


def _read_file(source: TrafficSource, skipped: Skipped) -> Iterator[SavedRequest]:
    """Leave out what mirroring would not have put into a store."""
    rules = MirrorRules()
    file = Source(source.store, source.sites, source.postman_environment)
    for saved in file.requests(skipped):
        if copy_skip_reason(RequestHead(saved.method.encode(), saved.path, ()), rules) == "one_time_credential":
            skipped.add(saved.place, "a logout, callback or one-time credential")
        else:
            yield saved._replace(response=None)


def _sample_segments(segments: list[Segment], last_seconds: float, rng: Random) -> list[Segment]:
    """Return the segments of the newest period, or a random sample of them if they are too large to read."""
    newest = max(segment.minute for segment in segments)
    period = timedelta(seconds=max(last_seconds, 1))
    recent = [segment for segment in segments if newest - segment.minute < period]
    rng.shuffle(recent)
    chosen, size = [], 0
    while recent and size < _MAX_SEGMENT_BYTES:
        chosen.append(recent.pop())
        size += chosen[-1].size
    return chosen


def _sample_requests(
    requests: Iterable[SavedRequest], methods: Collection[str], skipped: Skipped, rng: Random
) -> list[SavedRequest]:
    """Draw from the requests that can be sent, by reservoir sampling."""
    sample: list[SavedRequest] = []
    usable = 0
    for request in requests:
        if cause := _skip_reason(request, methods):
            skipped.add(request.place, cause)
            continue
        usable += 1
        if len(sample) < _MAX_REQUESTS:
            sample.append(request)
        elif (index := rng.randrange(usable)) < _MAX_REQUESTS:
            sample[index] = request
    return sample


def _skip_reason(request: SavedRequest, methods: Collection[str]) -> str | None:
    if request.method.upper() not in methods:
        return "the method is not in --methods"
    if not request.path.startswith(b"/") or request.path.startswith(b"//"):
        return "the path is malformed"
    if _TOKEN_BYTES.search(request.path.partition(b"?")[0]) or _TOKEN_BYTES.search(request.body):
        return "the path or body holds a masked value"
    if len(request.body) > _MAX_BODY_BYTES:
        return _UNUSABLE_BODY
    for name, value in request.headers:
        name = name.lower()
        if (name == b"upgrade" and value) or (name == b"accept" and b"text/event-stream" in value):
            return "the headers ask for a stream"
    return None


def _format_warnings(skipped: Skipped) -> list[str]:
    amounts: Counter[str] = Counter()
    for cause, amount in skipped.counts.items():
        amounts[_UNUSABLE_BODY if cause == INCOMPLETE_BODY else cause] += amount
    return [
        f"{count(amount, 'mirrored segment was', 'mirrored segments were')} damaged."
        if cause == DAMAGED_SEGMENT
        else f"{count(amount, 'mirrored request was', 'mirrored requests were')} left out, because {cause}."
        for cause, amount in amounts.most_common()
    ]


def _route_names(masked: Iterable[Request]) -> list[str]:
    concrete = list(map(concrete_route, masked))
    routes = Routes((), Counter(("", str(route_template(route))) for route in concrete))
    return [routes.name_of("", route) for route in concrete]


def _to_load_request(request: SavedRequest, route: str) -> LoadRequest:
    url = split_url(request.path.decode())
    unmasked_query = "&".join(part for part in url.query.split("&") if not TOKEN.search(part))
    status = request.status or 0
    return LoadRequest(
        name=route,
        method=request.method.upper(),
        path=url._replace(query=unmasked_query).target,
        headers={
            name.decode().title(): value.decode() for name, value in request.headers if _should_send_header(name, value)
        },
        body=request.body or None,
        allow=status if 400 <= status < 500 else None,
    )


@lru_cache(maxsize=256)
def _should_send_header(name: bytes, value: bytes) -> bool:
    if name.lower() in CONNECTION_HEADERS or DROPPED_BY_LOAD.fullmatch(name) or _TOKEN_BYTES.search(name):
        return False
    return is_valid_header(name, value) and bool(SENDABLE_HEADER_VALUE.fullmatch(value.decode(errors="replace")))
