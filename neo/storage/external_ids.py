"""Converts external ids. An external id comes from another interceptor and is not a UUIDv7: `req-17`, for example."""

import hashlib
import uuid
from datetime import datetime

from neo.mirror_id import new_id


def derive_mirror_id(external_id: str, moment: datetime) -> str:
    """Return the mirror id for an external id that was first seen in the minute of `moment`."""
    digest = hashlib.sha256(external_id.encode(errors="surrogateescape")).digest()
    return new_id(moment.timestamp() // 60 * 60, entropy=digest)


def normalize_id(text: str) -> str:
    """Return a UUID in its canonical form, and any other id unchanged."""
    try:
        return str(uuid.UUID(text))
    except ValueError:
        return text
