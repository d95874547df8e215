"""The keys of a store: `<side or LOSSES>/<pool>/<day>/<hour>/<minute>-<writer>-<counter><suffix>`.

Keys sort by time within a pool, so listing a window starts at its first minute and stops at its last.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from urllib.parse import quote, unquote

import msgspec

from neo.record import SIDES, Side
from neo.storage.store import Store, Stored

LOSSES = "LOSSES"
FLEET = "FLEET"
IMPORT_WRITER = "import"

_LONGEST_NAME = 200
_TIMED = re.compile(r"([^/]+)/(\d{4}-\d\d-\d\d)/(\d\d)/(\d\d)-[^/]+", re.ASCII)


class Segment(msgspec.Struct, frozen=True):
    key: str
    side: Side
    pool: str
    minute: datetime
    size: int
    """Compressed bytes."""


def is_imported(segment: Segment) -> bool:
    return f"-{IMPORT_WRITER}" in segment.key.rpartition("/")[2]


def check_pool(name: str) -> str:
    """The name, or a ValueError with the way out."""
    if not name.isprintable() or re.search(r"^$|^\.|[/\\]", name) or len(key_part(name)) > _LONGEST_NAME:
        raise ValueError("give a pool a short name such as shop, with no slash and no dot at its start")
    return name


def key_part(name: str) -> str:
    """Any name as one part of a key, so that no name can lead out of its folder."""
    return re.sub(r"^\.", "%2E", quote(name, safe="", errors="replace")) or "default"


def timed_key(top: str, pool: str, minute: datetime, name: str) -> str:
    return f"{top}/{key_part(pool)}/{_minute_path(minute)}-{name}{_suffix(top)}"


def list_segments(store: Store, since: datetime | None = None, until: datetime | None = None) -> list[Segment]:
    """The segments whose minute overlaps the window (`until` is not part of it), by minute, pool and key."""
    segments = [
        Segment(stored.key, side, pool, minute, stored.size)
        for side in SIDES
        for stored, pool, minute in list_timed(store, side, since, until)
    ]
    return sorted(segments, key=lambda segment: (segment.minute, segment.pool, segment.key))


def list_timed(
    store: Store, top: str, since: datetime | None, until: datetime | None
) -> Iterator[tuple[Stored, str, datetime]]:
    """Neo's own objects below `top`, each with its pool and minute. Anything else there is passed over."""
    for pool in list(store.folders(f"{top}/")):
        folder = f"{top}/{pool}/"
        for stored in store.list(folder, folder + _minute_path(since) if since else ""):
            if (parsed := parse_timed_key(top, stored.key)) is None:
                continue
            if until and parsed[1] >= until:
                break
            yield stored, *parsed


def parse_timed_key(top: str, key: str) -> tuple[str, datetime] | None:
    """The pool and the minute."""
    if not (key.endswith(_suffix(top)) and (match := _TIMED.fullmatch(key.removeprefix(f"{top}/")))):
        return None
    try:
        return unquote(match[1]), datetime.fromisoformat(f"{match[2]}T{match[3]}:{match[4]}Z")
    except ValueError:
        return None


def _minute_path(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{moment.date().isoformat()}/{moment:%H/%M}"


def _suffix(top: str) -> str:
    return ".json" if top == LOSSES else ".jsonl.zst"
