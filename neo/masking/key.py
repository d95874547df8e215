"""The key behind tokens and digests."""

import hashlib
import hmac
import os
from collections.abc import Callable
from dataclasses import dataclass, field

_INNER_PAD = bytes(byte ^ 0x36 for byte in range(256))
_OUTER_PAD = bytes(byte ^ 0x5C for byte in range(256))


@dataclass(frozen=True)
class MaskKey:
    material: bytes = field(repr=False)
    name: str
    """Safe to store: it tells keys apart and gives none away."""

    @classmethod
    def from_secret(cls, secret: bytes | None) -> "MaskKey":
        """The same key for the same secret, and a random one without."""
        material = hmac.digest(secret, b"mask", "sha256") if secret else os.urandom(32)
        return cls(material, hmac.digest(material, b"name", "sha256").hex()[:12])

    def value_digests(self, mirror_id: str) -> Callable[[bytes], bytes]:
        """From a value to the 16 hex digits that end its token.

        This is HMAC-SHA256 with its two keyed states kept (RFC 2104, section 4), at half the cost of `hmac`.
        """
        block = self.material.ljust(64, b"\0")
        keyed_inner = hashlib.sha256(block.translate(_INNER_PAD) + b"value\0%b\0" % mirror_id.encode())
        keyed_outer = hashlib.sha256(block.translate(_OUTER_PAD))

        def digest(value: bytes) -> bytes:
            inner, outer = keyed_inner.copy(), keyed_outer.copy()
            inner.update(value)
            outer.update(inner.digest())
            return outer.hexdigest()[:16].encode()

        return digest

    def body_digest(self, mirror_id: str) -> hmac.HMAC:
        """To be fed a body that is withheld."""
        return hmac.new(self.material, b"body\0%b\0" % mirror_id.encode(), hashlib.sha256)
