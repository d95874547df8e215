"""Builds the unmasked record of a request and its reply. Exchanges, copies and `neo replay` all use it."""

from datetime import datetime
from typing import Literal

from neo.capture.config import CaptureConfig
from neo.http.body_buffer import BodyBuffer
from neo.http.heads import RawHeaders, RequestHead, ResponseHead, values
from neo.http.reply import Reply
from neo.http.tag import Tag, without_tag
from neo.http.target import Target
from neo.record import FORMAT, Headers, Record, Request, Response, header_text

_MAX_BUILD_BYTES = 200


def build_record(
    config: CaptureConfig,
    tag: Tag,
    request: Request,
    reply: Reply,
    *,
    exchange_id: str | None,
    started_at: datetime,
    role: Literal["entry", "recorder"],
    recorded_target: Target | None,
    default_build: str | None = None,
) -> Record:
    return Record(
        format=FORMAT,
        id=tag.id,
        side=tag.side,
        pool=config.pool,
        host=config.host,
        started_at=started_at,
        duration_ms=reply.duration_ms,
        request=request,
        response=build_response(reply.head, reply.body) if reply.head and not reply.failure else None,
        error=reply.error,
        failure=reply.failure,
        build=_named_build(reply.head, config.rules.build_header) or default_build,
        parent=tag.parent,
        exchange=exchange_id,
        role=role,
        target=recorded_target.authority if recorded_target else None,
    )


def build_request(head: RequestHead, body: BodyBuffer, scheme: str, *, cut: bool = False) -> Request:
    url = header_text(head.path)
    if url.startswith("/"):
        url = f"{scheme}://{header_text(b''.join(values(head.headers, b'host')[:1]))}{url}"
    return Request(
        method=head.method.decode(),
        url=url,
        headers=_stored_headers(head.headers),
        body_base64=body.content or None,
        withheld=body.withheld,
        cut=cut,
    )


def build_response(head: ResponseHead, body: BodyBuffer) -> Response:
    headers = _stored_headers(head.headers)
    return Response(status=head.status, headers=headers, body_base64=body.content or None, withheld=body.withheld)


def _stored_headers(headers: RawHeaders) -> Headers:
    """The tag is left out, because the record's own fields hold it."""
    return [(header_text(name), header_text(value)) for name, value in without_tag(headers)]


def _named_build(head: ResponseHead | None, build_header: str | None) -> str | None:
    found = values(head.headers, build_header.strip().lower().encode()) if build_header and head else []
    return header_text(found[0][:_MAX_BUILD_BYTES]) if found else None
