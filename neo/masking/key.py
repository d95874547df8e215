"""The key behind tokens and digests."""

import hashlib
import hmac
import os
from collections.abc import Callable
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

    def value_digests(self, mirror_id: str) -> Callable[[bytes], bytes]:
        """Return the function from a value to the 16 hex digits that end its token."""
        keyed = hmac.new(self.material, b"value\0%b\0" % mirror_id.encode(), hashlib.sha256)

        def digest(value: bytes) -> bytes:
            mac = keyed.copy()
            mac.update(value)
            return mac.hexdigest()[:16].encode()

        return digest

    def body_digest(self, mirror_id: str) -> hmac.HMAC:
        """To be fed a body that is withheld."""
        return hmac.new(self.material, b"body\0%b\0" % mirror_id.encode(), hashlib.sha256)
