"""Seals and opens envelopes, and checks the header that asks for a capture. docs/envelope.md has the format."""

import hmac
import json
import os
import struct
import time
from itertools import chain
from typing import Any, Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

CONTENT_TYPE = "application/vnd.neo.envelope"
MAX_PAYLOAD = 8 * 1024 * 1024
LIFETIME_SECONDS = 120

_MAGIC = b"NEO1"
_HEAD = struct.Struct(">4sQ")
_LENGTH = struct.Struct(">I")
_NONCE_SIZE = 12
_TAG_SIZE = 16
MAX_SEALED = _HEAD.size + _NONCE_SIZE + MAX_PAYLOAD + _TAG_SIZE

# These are taken before the hooks are installed. A replayed nonce would break the cipher.
_now = time.time
_urandom = os.urandom

# It holds the place of an `Encoded` in JSON's text. It is never sent, so no captured data can contain it.
_PLACEHOLDER = _urandom(16).hex()

Kind = Literal["capture", "request", "reply"]


class EnvelopeError(Exception):
    def __init__(self, cause: Literal["key", "expired", "malformed", "too_large"]) -> None:
        super().__init__(cause)
        self.cause = cause


class Keys:
    """The keys that are derived from MIRROR_SECRET."""

    def __init__(self, secret: str) -> None:
        root = os.fsencode(secret.strip())
        envelope_key = hmac.digest(root, b"envelope", "sha256")
        self._capture_key = hmac.digest(root, b"capture", "sha256")
        self._digest_key = hmac.digest(root, b"digest", "sha256")
        self._cipher = AESGCM(envelope_key)
        self.name = hmac.digest(envelope_key, b"name", "sha256").hex()[:12]

    def sign(self, request_id: str, expires: str, address: str, method: str) -> str:
        """The last word of the RequestMirrorCapture header."""
        return hmac.digest(self._capture_key, f"{request_id} {expires} {address} {method}".encode(), "sha256").hex()

    def digest(self, value: bytes) -> str:
        """Lets two builds compare one of the application's keys without sending it."""
        return hmac.digest(self._digest_key, value, "sha256").hex()[:16]

    def seal(self, kind: Kind, request_id: str, document: dict[str, Any]) -> bytes:
        head = _HEAD.pack(_MAGIC, int(_now()) + LIFETIME_SECONDS)
        nonce = _urandom(_NONCE_SIZE)
        return head + nonce + self._cipher.encrypt(nonce, pack(document), head + f"{kind} {request_id}".encode())

    def open(self, kind: Kind, request_id: str, sealed: bytes) -> dict[str, Any]:
        start = _HEAD.size + _NONCE_SIZE
        if len(sealed) > MAX_SEALED:
            raise EnvelopeError("too_large")
        if len(sealed) < start + _TAG_SIZE or not sealed.startswith(_MAGIC):
            raise EnvelopeError("malformed")
        head, nonce = sealed[: _HEAD.size], sealed[_HEAD.size : start]
        try:
            payload = self._cipher.decrypt(nonce, sealed[start:], head + f"{kind} {request_id}".encode())
        except InvalidTag:
            raise EnvelopeError("key") from None
        if _HEAD.unpack(head)[1] < _now():
            raise EnvelopeError("expired")
        return unpack(payload)


def split(body: bytes) -> tuple[bytes, bytes]:
    """The sealed request and the sealed capture in the body that an entry posts to a sandbox."""
    end = _LENGTH.size + int.from_bytes(body[: _LENGTH.size])
    if end > len(body):
        raise EnvelopeError("malformed")
    return body[_LENGTH.size : end], body[end:]


class Encoded:
    """A value of JSON's types that many documents hold, so that it is written only once."""

    __slots__ = ("text",)

    def __init__(self, value: Any) -> None:
        self.text = json.dumps(value, separators=(",", ":"))


def pack(document: dict[str, Any]) -> bytes:
    """Writes a payload. A function in the document stands for its result, so that a hook can put off costly work."""
    blobs = bytearray()
    encoded: list[str] = []

    def convert(value: Any) -> Any:
        if type(value) is Encoded:
            encoded.append(value.text)
            return _PLACEHOLDER
        if callable(value):
            return value()
        offset = len(blobs)
        blobs.extend(value if type(value) is bytes else memoryview(value))
        if len(blobs) > MAX_PAYLOAD:
            raise EnvelopeError("too_large")
        return {"$b": [offset, len(blobs) - offset]}

    parts = json.dumps(document, default=convert, check_circular=False, separators=(",", ":")).split(
        f'"{_PLACEHOLDER}"'
    )
    text = "".join(chain.from_iterable(zip(parts, [*encoded, ""], strict=True))).encode()
    if _LENGTH.size + len(text) + len(blobs) > MAX_PAYLOAD:
        raise EnvelopeError("too_large")
    return b"".join((_LENGTH.pack(len(text)), text, blobs))


def unpack(payload: bytes) -> dict[str, Any]:
    text, blobs = split(payload)

    def convert(members: dict[str, Any]) -> Any:
        match members:
            case {"$b": [int(offset), int(length)]} if len(members) == 1:
                if not 0 <= offset <= offset + length <= len(blobs):
                    raise EnvelopeError("malformed")
                return blobs[offset : offset + length]
        return members

    try:
        document = json.loads(text, object_hook=convert)
    except (ValueError, RecursionError):
        raise EnvelopeError("malformed") from None
    if not isinstance(document, dict):
        raise EnvelopeError("malformed")
    return document
