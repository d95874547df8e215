"""The sealed messages between an entry and the agents. docs/envelope.md describes their bytes."""

import hmac
import json
import os
from typing import Any, Literal, TypeVar

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from neo.record import UNCOMPARED, Sandboxed

MEDIA_TYPE = "application/vnd.neo.envelope"
MAX_PAYLOAD_BYTES = 8 * 2**20

_MAGIC = b"NEO1"
_PREFIX_BYTES, _NONCE_BYTES, _TAG_BYTES = 12, 12, 16
_LIFETIME_SECONDS = 120
_MAX_DETAIL_CHARACTERS = 300
_MAX_REFERENCED_BYTES = 4 * MAX_PAYLOAD_BYTES
"""Several references may share a blob, so a small payload could otherwise unpack to any size."""

MAX_SEALED_BYTES = _PREFIX_BYTES + _NONCE_BYTES + MAX_PAYLOAD_BYTES + _TAG_BYTES

Kind = Literal["capture", "request", "reply"]
Flaw = Literal["key", "expired", "malformed", "too_large"]
T = TypeVar("T")


class EnvelopeError(Exception):
    """An envelope cannot be sealed or opened. The message never quotes its content."""

    def __init__(self, flaw: Flaw, *, is_genuine: bool = False) -> None:
        super().__init__(flaw)
        self.flaw = flaw
        self.is_genuine = is_genuine
        """It was sealed with the right key."""


class Call(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One thing that the application asked of a service. The members of `ask` and `answer` depend on `kind`."""

    kind: str
    ask: dict[str, Any]
    answer: dict[str, Any] | None = None
    """On N+1 it may be None where `matched` is set."""
    error: dict[str, Any] | None = None
    at: float = 0
    """Seconds since the request began."""
    ms: float | None = None
    site: str | None = None
    """The application's nearest frame, as `module.function`."""
    is_write: bool = False
    is_setup: bool = False
    """The driver made this call for itself."""
    source: str | None = None
    """Where N+1's answer came from: `same`, `repeated`, `similar`, `read_from`, `made_up` or `none`."""
    matched: int | None = None
    """The index of the call of N that answered it."""
    seen: int = 0
    """How often this process had made this very read in earlier requests."""


class Setback(msgspec.Struct, frozen=True):
    """Why an agent gave up a request. The detail holds no captured data."""

    cause: str
    detail: str | None = None

    def as_note(self) -> Sandboxed:
        """A cause that only a later agent knows counts as a failure of the agent."""
        cause = self.cause if self.cause in UNCOMPARED else "agent_error"
        return Sandboxed(uncompared=cause, detail=(self.detail or "")[:_MAX_DETAIL_CHARACTERS] or None)


class SandboxRequest(msgspec.Struct, frozen=True, kw_only=True):
    method: str
    target: str
    headers: list[tuple[str, str]]
    """Names and values are Latin-1."""
    body: bytes


class Capture(msgspec.Struct, frozen=True, kw_only=True):
    """The part of N's capture that Neo reads. The clock and the random draws are the agent's own."""

    lost: Setback | None = None
    calls: list[Call] = []
    process: str | int | None = None


class SandboxReply(msgspec.Struct, frozen=True, kw_only=True):
    status: int | None = None
    headers: list[tuple[str, str]] = []
    body: bytes = b""
    ms: float | None = None
    calls: list[Call] = []
    process: str | int | None = None
    served: int = 0
    """How many requests this process had served before."""
    uncompared: Setback | None = None
    diverged: int | None = None
    """The index in `calls` of the first call that got no answer."""


class EnvelopeKey:
    def __init__(self, secret: bytes) -> None:
        material = hmac.digest(secret, b"envelope", "sha256")
        self._cipher = AESGCM(material)
        self.name = hmac.digest(material, b"name", "sha256").hex()[:12]
        """The name is safe to show: it tells keys apart, and does not reveal the key."""

    def seal(self, kind: Kind, mirror_id: str, document: object, now: float) -> bytes:
        payload = _pack(document)
        if len(payload) > MAX_PAYLOAD_BYTES:
            raise EnvelopeError("too_large")
        prefix, nonce = _MAGIC + (int(now) + _LIFETIME_SECONDS).to_bytes(8), os.urandom(_NONCE_BYTES)
        return prefix + nonce + self._cipher.encrypt(nonce, payload, _associated_data(prefix, kind, mirror_id))

    def open(self, kind: Kind, mirror_id: str, sealed: bytes, shape: type[T], now: float) -> T:
        payload = self.decrypt(kind, mirror_id, sealed, now)
        try:
            return msgspec.convert(_unpack(payload), shape, builtin_types=[bytes])
        except (ValueError, RecursionError):
            raise EnvelopeError("malformed", is_genuine=True) from None

    def decrypt(self, kind: Kind, mirror_id: str, sealed: bytes, now: float) -> bytes:
        """Check that the envelope is genuine, and return its payload unparsed."""
        if len(sealed) > MAX_SEALED_BYTES:
            raise EnvelopeError("too_large")
        start = _PREFIX_BYTES + _NONCE_BYTES
        if not sealed.startswith(_MAGIC) or len(sealed) < start + _TAG_BYTES:
            raise EnvelopeError("malformed")
        prefix, nonce = sealed[:_PREFIX_BYTES], sealed[_PREFIX_BYTES:start]
        try:
            payload = self._cipher.decrypt(nonce, sealed[start:], _associated_data(prefix, kind, mirror_id))
        except InvalidTag:
            raise EnvelopeError("key") from None
        if int.from_bytes(prefix[len(_MAGIC) :]) < now:
            raise EnvelopeError("expired", is_genuine=True)
        return payload


def sandbox_body(sealed_request: bytes, sealed_capture: bytes) -> bytes:
    """The body that an entry posts to the sandbox."""
    return len(sealed_request).to_bytes(4) + sealed_request + sealed_capture


def _associated_data(prefix: bytes, kind: Kind, mirror_id: str) -> bytes:
    return prefix + f"{kind} {mirror_id}".encode()


def _pack(document: object) -> bytes:
    blobs = bytearray()

    def with_references(value: object) -> object:
        if isinstance(value, bytes):
            blobs.extend(value)
            return {"$b": [len(blobs) - len(value), len(value)]}
        if isinstance(value, dict):
            return {name: with_references(member) for name, member in value.items()}
        return [with_references(item) for item in value] if isinstance(value, list | tuple) else value

    text = msgspec.json.encode(with_references(msgspec.to_builtins(document, builtin_types=[bytes])))
    return len(text).to_bytes(4) + text + blobs


def _unpack(payload: bytes) -> object:
    blobs_start = 4 + int.from_bytes(payload[:4])
    referenced = 0

    def with_bytes(members: dict[str, object]) -> object:
        nonlocal referenced
        match members:
            case {"$b": [int(offset), int(length)]} if len(members) == 1:
                referenced += length
                start = blobs_start + offset
                if min(offset, length) < 0 or start + length > len(payload) or referenced > _MAX_REFERENCED_BYTES:
                    raise ValueError("a reference is out of bounds")
                return payload[start : start + length]
        return members

    # Unlike msgspec, json reads the lone surrogates and the NaN that an application's own values may hold.
    return json.loads(payload[4:blobs_start], object_hook=with_bytes)
