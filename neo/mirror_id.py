"""Mirror ids. Each is a UUIDv7, so it holds the time at which it was made, which says where its records are stored."""

import hmac
import os
import re
from datetime import UTC, datetime
from functools import lru_cache

_PATTERN = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}")
_MAC_DIGITS = 8
_END_OF_9999 = 253_402_300_800


def new_id(now: float, secret: bytes | None = None, entropy: bytes | None = None) -> str:
    """Make an id for the Unix time `now`. Ten bytes of `entropy` make it repeatable; a secret signs it."""
    raw = bytearray(int(now * 1000).to_bytes(6) + (entropy or os.urandom(10))[:10])
    raw[6] = raw[6] & 0x0F | 0x70
    raw[8] = raw[8] & 0x3F | 0x80
    digits = raw.hex()
    text = f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"
    return text[:-_MAC_DIGITS] + _mac(text, secret) if secret else text


def is_id(text: str) -> bool:
    return _PATTERN.fullmatch(text) is not None and made_at(text) < _END_OF_9999


def is_signed(mirror_id: str, secret: bytes) -> bool:
    return hmac.compare_digest(mirror_id[-_MAC_DIGITS:], _mac(mirror_id, secret))


def made_at(mirror_id: str) -> float:
    """The Unix time at which the id was made."""
    return int(mirror_id[:8] + mirror_id[9:13], 16) / 1000


def minute_of(mirror_id: str) -> datetime:
    return datetime.fromtimestamp(made_at(mirror_id) // 60 * 60, UTC)


def _mac(mirror_id: str, secret: bytes) -> str:
    mac = _keyed(secret).copy()
    mac.update(mirror_id[:-_MAC_DIGITS].encode())
    return mac.hexdigest()[:_MAC_DIGITS]


@lru_cache(1)
def _keyed(secret: bytes) -> hmac.HMAC:
    return hmac.new(secret, b"id:", "sha256")
