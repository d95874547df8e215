"""A record: one request with its response, as one side of a mirror saw it. Format 1."""

from datetime import datetime
from typing import Literal, get_args

import msgspec

FORMAT = 1

Side = Literal["BASE", "NEW", "CONTROL"]
SIDES: tuple[Side, ...] = get_args(Side)

Headers = list[tuple[str, str]]

Failure = Literal["timeout", "refused", "reset", "dns", "tls", "protocol", "client_left", "other"]


class Withheld(msgspec.Struct, frozen=True):
    """Stands in for a body that could not be masked or was too large to keep."""

    reason: str
    length: int
    digest: str
    """Keyed like a token, so two digests are comparable only under the same `mask_key`."""


class Message(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """At most one of `body`, `body_base64` and `withheld` is set; none means an empty body."""

    headers: Headers = []
    body: str | None = None
    body_base64: bytes | None = None
    """Plain bytes in memory. Until it is masked, a capture holds its body here as it was on the wire."""
    withheld: Withheld | None = None
    cut: bool = False
    """The body ended before the sender had finished it."""

    def header(self, name: str) -> str | None:
        """The first value of the header with this lower-case name."""
        for key, value in self.headers:
            if key.lower() == name:
                return value
        return None


class Request(Message, frozen=True, kw_only=True, omit_defaults=True):
    method: str
    url: str


class Response(Message, frozen=True, kw_only=True, omit_defaults=True):
    status: int


class Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: int
    id: str
    side: Side
    pool: str
    host: str = ""
    started_at: datetime
    duration_ms: float | None = None
    """From the request sent to the first byte back."""
    request: Request
    response: Response | None = None
    error: str | None = None
    """In place of `response`: what went wrong, in words."""
    failure: Failure | None = None
    """The kind of `error`, where the writer knew it."""
    build: str | None = None
    parent: str | None = None
    """The caller's `exchange`."""
    exchange: str | None = None
    """This record's own id. Readers drop a repeated one."""
    role: Literal["entry", "recorder"] | None = None
    """Which kind of proxy stored it. An entry's failure outranks a recorder's reply to the same copy."""
    target: str | None = None
    """On the entry's own record: the host that the copy for N+1 went to."""
    mask_key: str | None = None
    """Names the key behind the tokens and digests. Absent until the record is masked."""
    mask_rules: str | None = None
    """Names the rules that masked it, so that a reader with the same rules need not mask again."""


def header_text(raw: bytes) -> str:
    """Bytes of a request line or header as text: UTF-8 where they are that, else byte for character."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")
