"""Handles ids that are not mirror ids, such as `req-17`, which records from other interceptors may have."""

import hashlib
import uuid
from datetime import datetime

from neo.mirror_id import new_id


def id_in_minute(foreign_id: str, moment: datetime) -> str:
    """The mirror id that stands for an id of another kind, if that was first seen at this moment."""
    digest = hashlib.sha256(foreign_id.encode(errors="surrogateescape")).digest()
    return new_id(moment.timestamp() // 60 * 60, entropy=digest)


def spelled_id(text: str) -> str:
    """A UUID has one spelling; any other id is taken as it is."""
    try:
        return str(uuid.UUID(text))
    except ValueError:
        return text
