"""Builds the unmasked record of a request and its reply. Exchanges, copies and `neo replay` all use it."""

from datetime import datetime
from typing import Literal

from neo.capture.config import CaptureConfig
from neo.http.agent import without_capture_header
from neo.http.body_buffer import BodyBuffer
from neo.http.faults import Fault
from neo.http.heads import RawHeaders, RequestHead, ResponseHead, values
from neo.http.reply import Reply
from neo.http.tag import Tag, without_tag
from neo.http.target import Target
from neo.record import FORMAT, Headers, Record, Request, Response, header_text, text_headers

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
        response=_build_response(reply.head, reply) if reply.head and not reply.failure else None,
        error=reply.error,
        failure=reply.failure,
        build=_named_build(reply.head, config.rules.build_header) or default_build,
        parent=tag.parent,
        exchange=exchange_id,
        role=role,
        target=recorded_target.authority if recorded_target else None,
    )


def build_request(
    head: RequestHead, body: BodyBuffer, scheme: str, trailers: RawHeaders, *, cut: bool = False
) -> Request:
    url = header_text(head.path)
    if url.startswith("/"):
        url = f"{scheme}://{header_text(b''.join(values(head.headers, b'host')[:1]))}{url}"
    return Request(
        method=head.method.decode(),
        url=url,
        headers=stored_headers(head.headers),
        body_base64=body.content or None,
        withheld=body.withheld,
        cut=cut,
        trailers=stored_headers(trailers),
    )


def _build_response(head: ResponseHead, reply: Reply) -> Response:
    return Response(
        status=head.status,
        headers=stored_headers(head.headers),
        body_base64=reply.body.content or None,
        withheld=reply.body.withheld,
        trailers=stored_headers(reply.trailers),
        faults=head.faults if _is_utf_8(head.headers) else (*head.faults, Fault.HEADER_NOT_UTF_8),
    )


def _is_utf_8(headers: RawHeaders) -> bool:
    """A record holds headers as text, in which Latin-1 and UTF-8 look the same."""
    return b"".join(map(b"".join, headers)).isascii() or all(
        header_text(value).encode() == value for _, value in headers
    )


def stored_headers(headers: RawHeaders) -> Headers:
    """The tag is left out, because the record's own fields hold it."""
    if not headers:
        return []
    kept = without_capture_header(without_tag(headers))
    try:
        return [(name.decode(), value.decode()) for name, value in kept]
    except UnicodeDecodeError:
        return text_headers(kept)


def _named_build(head: ResponseHead | None, build_header: str | None) -> str | None:
    found = values(head.headers, build_header.strip().lower().encode()) if build_header and head else []
    return header_text(found[0][:_MAX_BUILD_BYTES]) if found else None
