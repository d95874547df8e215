"""A copy of a request: how it is tagged, sent and recorded. The proxy and `neo replay` both use this."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from msgspec import structs

from neo.capture.config import CaptureConfig
from neo.capture.filters import rewritten_path
from neo.capture.records import build_record, build_request
from neo.http.body_buffer import BodyBuffer, MemoryBudget
from neo.http.heads import RawHeaders, RequestHead
from neo.http.reply import Reply
from neo.http.signatures import signed_headers
from neo.http.tag import Tag, copy_tag, is_stored_by, with_tag, with_tracking
from neo.http.target import Target
from neo.record import Record, Side


class HttpClient(Protocol):
    """`neo.wire.client.Client` is the real one."""

    async def send(
        self,
        target: Target,
        head: RequestHead,
        body: bytes,
        *,
        buffer: BodyBuffer,
        timeout: float,
        extend_timeout: Callable[[], bool],
        max_body_bytes: Callable[[], float],
    ) -> Reply: ...


@dataclass(frozen=True, kw_only=True)
class Copy:
    """A request that is ready for one build.

    It refers to neither the exchange nor the connection that it came from. So it can wait, be sent after N has
    answered, or be rewritten with `dataclasses.replace`.
    """

    config: CaptureConfig
    mirror_id: str
    side: Side
    target: Target
    head: RequestHead
    """The tag is added, and the `rewrite` rules are applied, when the copy is sent."""
    body: bytes
    """The body without chunk framing, for the record."""
    wire_body: bytes
    """The body as it is sent, framed as the head says."""
    scheme: str
    """The scheme of the record's URL."""
    started_at: datetime
    recorded_target: Target | None = None
    """The record's `target` field."""
    trailers: RawHeaders = ()
    """The trailers in `wire_body`, for the record."""
    in_visit: bool = False
    """A step of a visit needs its own record to learn from, even if a recorder has stored one."""


async def send_copy(
    client: HttpClient,
    copy: Copy,
    budget: MemoryBudget | None = None,
    *,
    extend_timeout: Callable[[], bool] = lambda: False,
    max_body_bytes: Callable[[], float] = lambda: math.inf,
) -> tuple[Reply, Record | None]:
    """Return the reply and its record. There is no record if a recorder in front of the target has stored one."""
    config = copy.config
    tag = copy_tag(copy.mirror_id, copy.side, config.pool)
    method, path, headers, version = copy.head
    signed = signed_headers(headers, path)
    is_for_build_n = copy.side == "BASE"  # Only `neo replay` sends such copies.
    if not is_for_build_n and config.tracking_header.lower() not in signed:
        headers = with_tracking(headers, config.tracking_header)
    sent_path = rewritten_path(path, config.rules, copy.side)
    is_rewritten = sent_path != path
    buffer = config.new_buffer(copy.mirror_id, budget)
    try:
        reply = await client.send(
            copy.target,
            RequestHead(method, sent_path, with_tag(headers, tag, signed), version),
            copy.wire_body,
            buffer=buffer,
            timeout=config.timeout_seconds,
            extend_timeout=extend_timeout,
            max_body_bytes=max_body_bytes,
        )
        is_needed = reply.failure or copy.in_visit or is_rewritten
        if not is_needed and reply.head and is_stored_by(reply.head.headers, config.pool):
            return reply, None
        request_body = config.new_buffer(copy.mirror_id)
        request_body.add(copy.body)
        record = build_record(
            config,
            Tag(tag.id, tag.side),
            build_request(RequestHead(method, path, headers, version), request_body, copy.scheme, copy.trailers),
            reply,
            exchange_id=tag.parent,
            started_at=copy.started_at,
            role="entry",
            recorded_target=copy.recorded_target,
        )
        return reply, structs.replace(record, rewritten=True) if is_rewritten else record
    finally:
        buffer.release()
