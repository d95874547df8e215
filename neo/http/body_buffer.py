"""Keeping a body as it streams past, in bounded memory, and making the record's messages of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from neo.http.heads import RawHeaders, RequestHead, ResponseHead, values
from neo.http.tag import without_tag
from neo.record import Headers, Request, Response, Withheld, header_text


class Digest(Protocol):
    def update(self, data: bytes | bytearray, /) -> None: ...

    def hexdigest(self) -> str: ...


@dataclass
class Allowance:
    """The bytes that several captures may hold together."""

    left: int


class Capture:
    """The body up to `limit` bytes; past that, or when the allowance is spent, its length and digest."""

    def __init__(self, limit: int, new_digest: Callable[[], Digest], allowance: Allowance | None = None) -> None:
        self.length = 0
        self._limit = limit
        self._new_digest = new_digest
        self._allowance = allowance or Allowance(limit)
        self._kept = bytearray()
        self._digest: Digest | None = None

    def add(self, data: bytes) -> None:
        self.length += len(data)
        if self._digest is None and (self.length > self._limit or len(data) > self._allowance.left):
            self._digest = self._new_digest()
            self._digest.update(self._kept)
            self.release()
        if self._digest is None:
            self._kept += data
            self._allowance.left -= len(data)
        else:
            self._digest.update(data)

    @property
    def is_whole(self) -> bool:
        return self._digest is None

    @property
    def whole(self) -> bytes | None:
        """The body, unless it was too large to keep."""
        return None if self._digest else bytes(self._kept)

    def release(self) -> None:
        self._allowance.left += len(self._kept)
        self._kept = bytearray()

    def as_request(self, head: RequestHead, scheme: str, *, cut: bool = False) -> Request:
        """The request for a record, without the tag: the record's own fields hold that."""
        url = header_text(head.path)
        if url.startswith("/"):
            url = f"{scheme}://{header_text(b''.join(values(head.headers, b'host')[:1]))}{url}"
        return Request(
            method=head.method.decode(),
            url=url,
            headers=_text(head.headers),
            body_base64=self.whole or None,
            withheld=self._withheld(),
            cut=cut,
        )

    def as_response(self, head: ResponseHead) -> Response:
        return Response(
            status=head.status, headers=_text(head.headers), body_base64=self.whole or None, withheld=self._withheld()
        )

    def _withheld(self) -> Withheld | None:
        if self._digest is None:
            return None
        reason = "past the capture limit" if self.length > self._limit else "the proxy's capture memory was full"
        return Withheld(reason, self.length, self._digest.hexdigest())


def _text(headers: RawHeaders) -> Headers:
    return [(header_text(name), header_text(value)) for name, value in without_tag(headers)]
