"""A record: one request with its response, as one side of a mirror saw it. Format 1."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, get_args

import msgspec

FORMAT = 1

Side = Literal["BASE", "NEW", "CONTROL"]
SIDES: tuple[Side, ...] = get_args(Side)

Headers = list[tuple[str, str]]

Failure = Literal["timeout", "refused", "reset", "dns", "tls", "protocol", "client_left", "other"]

MaskNote = Literal["new", "redrawn", "repeated"]
"""Whether a side had a masked value before. `redrawn` is a new value in the reply to a request that it had before."""

Stubbed = Literal["answered", "no_match", "lost"]
"""What a recorder's stub did with a call. `lost` says that N's answer was not kept, which is no fault of the caller."""

UNFOLLOWED = {
    "began_before": "the visit began before mirroring",
    "lost_copy": "an earlier copy of the visit was lost",
    "served_elsewhere": "another host served a part of the visit",
    "ambiguous": "a credential did not belong to one visitor alone",
    "evicted": "the visit's state was dropped to stay within its limits",
    "out_of_order": "N+1 lagged, so copies of this visit and another reached it out of order",
    "too_late": "N+1 lagged, so a copy of the visit went out too long after N's reply",
    "left_recording": "no build answered a write as the recording has it",
}
"""The reasons why a visit cannot be followed, each with its words."""

UNCOMPARED = {
    "no_capture": "N sent no capture: run it under `neo-agent record` with the entry's MIRROR_SECRET",
    "no_memory": "the entry's memory for captures was full",
    "too_large": "the capture or the reply was too large for an envelope",
    "agent_error": "the agent failed",
    "unknown_version": "the agent does not know this version of a library",
    "unhooked": "the application used a library in a way that the agent does not capture",
    "no_agent": "the target has no sandbox, and performed nothing: start it with `neo-agent sandbox`",
    "recording_agent": "the target's agent records, and performed nothing: start it with `neo-agent sandbox`",
    "other_secret": "the sandbox has another MIRROR_SECRET than the entry, and performed nothing",
    "expired": "an envelope had expired: check that the clocks of the entry, N and N+1 are in sync",
    "malformed": "an envelope could not be read: use agents of the entry's version",
    "fenced": "N+1 tried to connect through a client that the agent does not know, and the fence refused",
    "other_keys": "N+1 has other keys than N: give it production's settings",
}
"""The reasons why a request of the sandbox mode cannot be compared, each with its words."""


class Withheld(msgspec.Struct, frozen=True):
    """Replaces a body that could not be masked or was too large to keep."""

    reason: str
    length: int
    digest: str
    """It is keyed like a token, so two digests can be compared only if they have the same `mask_key`.
    It is empty if Neo never saw the body."""


class Message(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """At most one of `body`, `body_base64` and `withheld` is set; none means an empty body."""

    headers: Headers = []
    body: str | None = None
    body_base64: bytes | None = None
    """In memory these are plain bytes. A record that is not yet masked holds its body here, as it was sent."""
    withheld: Withheld | None = None
    cut: bool = False
    """The body ended before the sender had finished it."""
    trailers: Headers = []
    faults: tuple[str, ...] = ()
    """What was wrong with the message as it was sent, by the names in `neo.http.faults`. The stored form hides it."""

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


class Operation(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a sandboxed call does, without its values. It is not masked."""

    verb: str
    table: str = ""
    clauses: dict[str, str] = {}
    """The parts of a statement by their keywords, with `?` for each value: `{"WHERE": "id = ?"}`."""


class CallFacts(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One sandboxed call, without its values. `source`, `matched`, `seen` and `site` are as in the envelope."""

    index: int
    """Its position among all calls of its side."""
    operation: int = 0
    """An index of `Sandboxed.operations`."""
    ms: float | None = None
    is_write: bool = False
    error: str | None = None
    """The SQLSTATE, or the class of the exception."""
    undefined: str | None = None
    """The column or table that the database does not have, as in `column notes`."""
    source: str | None = None
    matched: int | None = None
    seen: int = 0
    site: str | None = None


class Sandboxed(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the sandbox mode knows about a record. Every record of that mode has one, on every side."""

    uncompared: str | None = None
    """Why this id cannot be compared, by the names in `UNCOMPARED`. One side's word is enough."""
    detail: str | None = None
    """The agent's own words on `uncompared`."""
    diverged: bool = False
    """A call of this request got no answer, so all that N+1 did after it is no evidence."""
    served: int | None = None
    """How many requests the sandbox's process had served before this one."""
    process: str | None = None
    """A random id of the application's process."""
    call_records: int = 0
    """How many records hold the calls of this request on this side."""
    operations: list[Operation] = []
    calls: list[CallFacts] = []
    """The calls that this record holds. For PostgreSQL and Redis, the body is a JSON list of the values of each."""


class Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: int
    id: str
    side: Side
    pool: str
    host: str = ""
    started_at: datetime
    duration_ms: float | None = None
    """The time from sending the request to the first byte back."""
    request: Request
    response: Response | None = None
    error: str | None = None
    """What went wrong, in words. It is set in place of `response`."""
    failure: Failure | None = None
    """The kind of `error`, if it is known."""
    build: str | None = None
    parent: str | None = None
    """The `exchange` of the calling request's record."""
    exchange: str | None = None
    """This record's own id. Readers skip a record whose id they have already seen."""
    role: Literal["entry", "recorder"] | None = None
    """Which kind of proxy stored it. If both stored one copy, the entry's failure counts and the reply does not."""
    target: str | None = None
    """The host that the copy for N+1 went to. Only an entry sets it."""
    recorded_status: int | None = None
    """In a replay, the status that this request got when it was recorded, if the source says."""
    lacks_values: bool = False
    """A replay sent this request without a value that was masked in its source."""
    mask_key: str | None = None
    """The name of the key that made the tokens and digests. It is absent until the record is masked."""
    mask_rules: str | None = None
    """`mask_version`, a dot, and a hash of the rules that masked it last. A reader with those need not mask again."""
    mask_notes: dict[str, MaskNote] = {}
    """For each random-looking value that the reply chose, by the digest that ends its token."""
    visit: str | None = None
    """A random id that the records of one visit share. It is not made from anything that the visitor sent."""
    step: int | None = None
    """The number of this request in its visit, from 1."""
    unfollowed: str | None = None
    """Why the visit could not be followed to this step, by the names in `UNFOLLOWED`. One side's word is enough."""
    mapped_values: int = 0
    """How many values in this reply were replaced by those that N issued in their place."""
    mapped_ids: dict[str, str] = {}
    """The mapped ids of this step that are readable in this record, by a hash of the build's own id."""
    mapped_tokens: dict[str, str] = {}
    """For the digest that would end the token of the build's own value, that of the value that replaced it."""
    stubbed: Stubbed | None = None
    """It is set if the call was not passed on, and a stub answered it."""
    rewritten: bool = False
    """A `[[mirror.rewrite]]` rule sent this copy to another URL. The record has the URL that N got."""
    left_out: bool = False
    """A rule left the request out by its body, after N had got the tag. The record says nothing else."""
    mask_learned: dict[str, str] = {}
    """The shape of each value that was masked only through learning, by the digest that ends its token."""
    sandbox: Sandboxed | None = None

    @property
    def mask_version(self) -> str:
        """The version of the built-in rules that masked it first. It is empty for the first release."""
        return (self.mask_rules or "").rpartition(".")[0]


def text_headers(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(header_text(name), header_text(value)) for name, value in headers]


def header_text(raw: bytes) -> str:
    """Decode a request line or a header, which HTTP lets hold any bytes: as UTF-8 if it is valid, else as Latin-1."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")
