"""Reads `MIRROR_SECRET` in the same way for every command, and derives the masking key from it.

A proxy worker only passes the key on, so this module must not import the masker.
"""

import hashlib
import hmac
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


def read_secret(environ: Mapping[str, str] = os.environ) -> bytes | None:
    return os.fsencode(environ.get("MIRROR_SECRET", "").strip()) or None


@dataclass(frozen=True)
class MaskKey:
    """The HMAC key for tokens, and for the digests of withheld bodies."""

    material: bytes = field(repr=False)
    name: str
    """The name is safe to store: it tells keys apart, and does not reveal the key."""

    @classmethod
    def from_secret(cls, secret: bytes | None) -> "MaskKey":
        """The same secret always gives the same key. Without a secret, the key is random."""
        material = hmac.digest(secret, b"mask", "sha256") if secret else os.urandom(32)
        return cls(material, hmac.digest(material, b"name", "sha256").hex()[:12])

    def value_digests(self, mirror_id: str) -> Callable[[bytes], bytes]:
        """Return the function from a value to the 16 hex digits that end its token."""
        keyed = hmac.new(self.material, b"value\0%b\0" % mirror_id.encode(), hashlib.sha256)

        def digest(value: bytes) -> bytes:
            mac = keyed.copy()
            mac.update(value)
            return mac.hexdigest()[:16].encode()

        return digest

    def body_digest(self, mirror_id: str) -> hmac.HMAC:
        """Return the hash object to update with the bytes of a withheld body."""
        return hmac.new(self.material, b"body\0%b\0" % mirror_id.encode(), hashlib.sha256)
