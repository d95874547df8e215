"""The tag that ties a request, its copies and their downstream calls together: three headers, or W3C baggage."""

import hashlib
import os
import re
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from neo.http.heads import RawHeaders, by_name, tokens, values, with_header
from neo.mirror_id import is_id
from neo.record import SIDES, Side

ID_HEADER, SIDE_HEADER, PARENT_HEADER = "RequestMirrorId", "RequestMirrorSide", "RequestMirrorParent"
STORED_HEADER = "RequestMirrorStored"
TAG_HEADERS = frozenset(name.lower() for name in (ID_HEADER, SIDE_HEADER, PARENT_HEADER, STORED_HEADER))
"""All four names, in lower case."""
BAGGAGE, BAGGAGE_KEY = "baggage", "neo"
DEFAULT_TRACKING_HEADER, NO_CACHE = "X-Tracking", "nocache=true"
"""A copy has `NO_CACHE` in its tracking header, which tells the application to bypass its caches."""

_ID, _SIDE, _PARENT, _STORED = (name.encode() for name in (ID_HEADER, SIDE_HEADER, PARENT_HEADER, STORED_HEADER))
_NAMES = frozenset(name.encode() for name in TAG_HEADERS)
_BAGGAGE, _BAGGAGE_KEY = BAGGAGE.encode(), BAGGAGE_KEY.encode()
_EXCHANGE = re.compile(r"[0-9A-Za-z_-]{1,64}")
_SIDE_BY_NAME: dict[str, Side] = {side: side for side in SIDES}


class Tag(NamedTuple):
    id: str
    side: Side
    parent: str | None = None
    """The exchange id of the calling request."""


def new_exchange_id() -> str:
    return os.urandom(8).hex()


def copy_tag(mirror_id: str, side: Side, pool: str) -> Tag:
    """Make a copy's tag. Its `parent` is a hash, which the entry uses as the exchange id if it stores the reply.

    A recorder of the same pool computes the same value, so it can tell the copy from a downstream call of the copy.
    """
    return Tag(mirror_id, side, hashlib.sha256(f"{mirror_id} {side} {pool}".encode()).hexdigest()[:16])


def read_tag(headers: RawHeaders, default_side: Side | None) -> Tag | None:
    """The tag, if it is well formed. Headers come first; baggage with the same id fills in what they lack."""
    members = [member for value in values(headers, _BAGGAGE) for member in value.split(b",") if _is_neo_member(member)]
    baggage = unquote_to_bytes(members[0].partition(b"=")[2].partition(b";")[0]).strip() if members else b""
    carried_id, carried_side, carried_parent, *_ = [*baggage.decode("latin-1").split("."), "", ""]
    mirror_id = (_first(headers, _ID) or carried_id).lower()
    if mirror_id != carried_id.lower():
        carried_side = carried_parent = ""
    named_side = _first(headers, _SIDE) or carried_side
    side = _SIDE_BY_NAME.get(named_side.upper()) if named_side else default_side
    parent = _first(headers, _PARENT) or carried_parent
    if side is None or not is_id(mirror_id):
        return None
    return Tag(mirror_id, side, parent if _EXCHANGE.fullmatch(parent) else None)


def has_tag(headers: RawHeaders) -> bool:
    """Whether any part of a tag is there, well formed or not."""
    index = by_name(headers)
    if not index.keys().isdisjoint(_NAMES):
        return True
    return _BAGGAGE in index and any(map(_is_neo_member, b",".join(index[_BAGGAGE]).split(b",")))


def without_tag(headers: RawHeaders, signed: frozenset[bytes] = frozenset()) -> RawHeaders:
    """The headers that a signature covers stay as they are."""
    if not has_tag(headers):
        return headers
    kept = []
    for name, value in headers:
        if name.lower() in signed:
            kept.append((name, value))
        elif name.lower() == _BAGGAGE and value:
            if others := b",".join(member for member in value.split(b",") if not _is_neo_member(member)).strip():
                kept.append((name, others))
        elif name.lower() not in _NAMES:
            kept.append((name, value))
    return kept


def with_tag(headers: RawHeaders, tag: Tag, signed: frozenset[bytes] = frozenset()) -> RawHeaders:
    """The headers with this tag, in both forms, in place of any other. A signed header is neither changed nor added."""
    parts = [part.encode() for part in tag if part]
    named = zip((_ID, _SIDE, _PARENT), parts, strict=False)
    added = [pair for pair in named if pair[0].lower() not in signed] if signed else named
    others, member = without_tag(headers, signed), _BAGGAGE_KEY + b"=" + b".".join(parts)
    if _BAGGAGE in signed:
        return [*others, *added]
    if _BAGGAGE in by_name(others):
        return [*_appended(others, _BAGGAGE, member), *added]
    return [*others, *added, (_BAGGAGE, member)]


def has_room_for_tag(signed: frozenset[bytes]) -> bool:
    """Whether a signature leaves one of the tag's two forms free."""
    return _BAGGAGE not in signed or signed.isdisjoint(_NAMES)


def with_tracking(headers: RawHeaders, name: bytes = DEFAULT_TRACKING_HEADER.encode()) -> RawHeaders:
    """Add `nocache=true` to the tracking header."""
    return _appended(headers, name, NO_CACHE.encode())


def stored_by(pool: str) -> tuple[bytes, bytes]:
    """The header with which a recorder answers a copy."""
    return _STORED, quote(pool).encode()


def is_stored_by(headers: RawHeaders, pool: str) -> bool:
    """Whether a reply says that this pool's recorder has stored it."""
    pools = tokens(headers, _STORED.lower())
    return bool(pools) and stored_by(pool)[1].lower() in pools


def _appended(headers: RawHeaders, name: bytes, item: bytes) -> RawHeaders:
    """Add the item to the first header of this name, or add such a header."""
    if name.lower() not in by_name(headers):
        return with_header(headers, name, item)
    index = [key.lower() for key, _ in headers].index(name.lower())
    key, value = headers[index]
    return [*headers[:index], (key, value + b"," + item if value else item), *headers[index + 1 :]]


def _first(headers: RawHeaders, name: bytes) -> str:
    found = values(headers, name.lower())
    return found[0].decode("latin-1") if found else ""


def _is_neo_member(member: bytes) -> bool:
    # OpenTelemetry undoes percent escapes in a member's key.
    return unquote_to_bytes(member.partition(b"=")[0]).strip(b" \t+") == _BAGGAGE_KEY
