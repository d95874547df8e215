"""Shortens a masked request for the delta, where an example or a use case shows it."""

from neo.batch.bounded import clip
from neo.delta import SampleRequest
from neo.record import Request

MAX_TEXT_LENGTH = 4_000
_MAX_HEADER_LENGTH = 500
_MAX_HEADERS = 40


def sample_request(request: Request) -> SampleRequest:
    body = request.body or ""
    return SampleRequest(
        method=clip(request.method, 20),
        url=clip(request.url, MAX_TEXT_LENGTH),
        headers=[(clip(name, 100), clip(value, _MAX_HEADER_LENGTH)) for name, value in request.headers[:_MAX_HEADERS]],
        body=body[:MAX_TEXT_LENGTH],
        body_cut=len(body) > MAX_TEXT_LENGTH or request.cut or bool(request.withheld or request.body_base64),
    )
