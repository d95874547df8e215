"""`--from`: a seeded sample of what production was asked. Each route comes up as often as it did there."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import timedelta
from random import Random

from msgspec.structs import replace

from neo.errors import NeoError
from neo.files import MEGABYTE
from neo.load.plan import HEADER_NAME, HEADER_VALUE, MirroredRequest, TrafficSource
from neo.mask_token import TOKEN
from neo.record import Record, Response
from neo.routes import Routes, concrete_route, shape_of, target_of
from neo.storage import DamagedSegment, Segment, Store, list_segments, open_store, read_segment
from neo.storage.reading import without_repeats

_MOST_REQUESTS = 10_000
_MOST_SEGMENT_BYTES = 128 * MEGABYTE
_LARGEST_BODY = 64 * 1024
_LEFT_OUT_HEADERS = re.compile(
    r"authorization|cookie2?|proxy-.*"  # Production's credentials, which are masked anyway.
    r"|host|forwarded|x-forwarded-.*|x-original-url|x-rewrite-url|x-(?:http-)?method(?:-override)?"  # They steer.
    r"|connection|keep-alive|te|upgrade|expect|transfer-encoding|content-length|(?:content|accept)-encoding"
    r"|requestmirror.*|baggage|traceparent|tracestate",  # A recorder would store the load as mirrored traffic.
    re.IGNORECASE,
)


def sample_traffic(source: TrafficSource, seed: int) -> tuple[list[MirroredRequest], list[str]]:
    """The requests, and a sentence on each kind that was left out."""
    store, rng = open_store(source.store), Random(seed)
    store.check()
    left_out: Counter[str] = Counter()
    sample: list[Record] = []
    usable = 0
    for record in _records(store, _segments(store, source, rng), left_out):
        if cause := _fault(record, source.methods):
            left_out[f"requests were left out, because {cause}"] += 1
            continue
        usable += 1
        slim = _without_response_body(record)
        if len(sample) < _MOST_REQUESTS:
            sample.append(slim)
        elif (position := rng.randrange(usable)) < _MOST_REQUESTS:
            sample[position] = slim
    notes = [f"{count:,} mirrored {what}." for what, count in left_out.most_common()]
    if not sample:
        raise NeoError(" ".join([f"{source.store} has no request that can be sent.", *notes]))
    concrete = [concrete_route(record.request) for record in sample]
    routes = Routes((), Counter(("", str(shape_of(route))) for route in concrete))
    return [_mirrored(record, routes.of("", route)) for record, route in zip(sample, concrete, strict=True)], notes


def _segments(store: Store, source: TrafficSource, rng: Random) -> list[Segment]:
    """Those of the pool's newest period, or a fair sample of them if they are too many to read."""
    segments = [segment for segment in list_segments(store) if segment.side == "BASE"]
    pools = sorted({segment.pool for segment in segments})
    if not pools:
        raise NeoError(f"{source.store} holds no production traffic: mirror or import some first")
    if (source.pool not in pools) if source.pool else len(pools) > 1:
        raise NeoError(f"choose one of the pools of {source.store} with --pool: {', '.join(pools)}")
    segments = [segment for segment in segments if source.pool in (None, segment.pool)]
    newest = max(segment.minute for segment in segments)
    segments = [segment for segment in segments if newest - segment.minute < timedelta(seconds=max(source.last, 1))]
    rng.shuffle(segments)
    chosen, size = [], 0
    while segments and size < _MOST_SEGMENT_BYTES:
        chosen.append(segments.pop())
        size += chosen[-1].size
    return chosen


def _records(store: Store, segments: list[Segment], left_out: Counter[str]) -> Iterator[Record]:
    for segment in segments:
        try:
            yield from without_repeats(read_segment(store, segment))
        except DamagedSegment:
            left_out["segments were damaged"] += 1


def _fault(record: Record, methods: Collection[str]) -> str | None:
    request, target = record.request, target_of(record.request)
    if request.method.upper() not in methods:
        return "their method is not in --methods"
    if not target.startswith("/") or target.startswith("//") or not target.isprintable():
        return "their path is malformed"
    if TOKEN.search(target.partition("?")[0]) or TOKEN.search(request.body or ""):
        return "their path or body holds a masked value"
    if request.withheld or request.cut or len(request.body or request.body_base64 or "") > _LARGEST_BODY:
        return "their body was withheld, or is over 64 KB"
    if request.header("upgrade") or "text/event-stream" in (request.header("accept") or ""):
        return "they open a stream"
    return None


def _without_response_body(record: Record) -> Record:
    return replace(record, response=Response(status=record.response.status) if record.response else None)


def _mirrored(record: Record, name: str) -> MirroredRequest:
    request = record.request
    path, _, query = target_of(request).partition("?")
    query = "&".join(part for part in query.split("&") if not TOKEN.search(part))
    headers = {
        header.title(): value
        for header, value in request.headers
        if HEADER_NAME.fullmatch(header) and HEADER_VALUE.fullmatch(value)
        if not (_LEFT_OUT_HEADERS.fullmatch(header) or TOKEN.search(f"{header} {value}"))
    }
    status = record.response.status if record.response else 0
    return MirroredRequest(
        name=name,
        method=request.method.upper(),
        path=f"{path}?{query}" if query else path,
        headers=headers,
        body=request.body.encode(errors="replace") if request.body else request.body_base64,
        allow=status if 400 <= status < 500 else None,
    )
