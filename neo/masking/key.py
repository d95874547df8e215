"""The key behind tokens and digests."""

import hashlib
import hmac
import os
from dataclasses import dataclass, field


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

    def value_digest(self, mirror_id: str, value: bytes) -> bytes:
        """The 16 hex digits that end a token."""
        return hmac.digest(self.material, b"value\0%b\0%b" % (mirror_id.encode(), value), "sha256")[:8].hex().encode()

    def body_digest(self, mirror_id: str) -> hmac.HMAC:
        """To be fed a body that is withheld."""
        return hmac.new(self.material, b"body\0%b\0" % mirror_id.encode(), hashlib.sha256)
