"""Which incoming tags a host believes."""

from neo.http.heads import RawHeaders
from neo.http.tag import Tag, copy_tag, read_tag
from neo.mirror_id import is_signed, made_at
from neo.mirroring.settings import Settings

_STALE_SECONDS = 600


def trusted_tag(headers: RawHeaders, settings: Settings, now: float) -> Tag | None:
    """Without a secret a recorder believes every well-formed tag, and an entry none."""
    tag = read_tag(headers, settings.store.side)
    if tag is None or (settings.targets and not settings.secret):
        return None
    if settings.secret and not (is_signed(tag.id, settings.secret) and abs(now - made_at(tag.id)) <= _STALE_SECONDS):
        return None
    is_the_copy_itself = tag == copy_tag(tag.id, tag.side, settings.pool)
    return tag._replace(parent=None) if is_the_copy_itself else tag
