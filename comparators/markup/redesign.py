"""A redesigned page gains markup and changes its looks in dozens of places, for one cause.

Those become three differences, so that what the page lost or now says otherwise stands out beside them.
"""

import re
from functools import partial

from neo.comparators.core.collector import Note, Place
from neo.comparators.core.truncate import truncate

MIN_PATHS = 8
_MARKUP = "markup"
_LOOKS = re.compile(r"@(?:class|style)$|(?:^| )style$")
_SCRIPT = re.compile(r"(?:^| )script(?:[\[#.][^ @]*)?$")
# These take something away from the visitor by being added.
_RESTRICTING = re.compile(r"[@,](?:disabled|hidden|readonly|required|checked|selected|inert)\b|(?:^| )(?:meta|base)\b")
# A fault shows as added markup too, and must not be accepted along with a redesign.
_ERROR = re.compile(
    r"(?i)\b(?:errors?|exception|traceback|fatal|warning|failed|unavailable|undefined|nan)\b|\[object |\{\{"
)
_HIDING = re.compile(r"(?i)display: ?none|visibility: ?hidden|(?<![\w-])(?:hidden|d-none|invisible)(?![\w-])")
_EMBEDDING = re.compile(r"""(?i)<(?:iframe|embed|object)\b|<script\b[^<>]{0,300}\bsrc=["']?(?:https?:)?//""")
_TAG = re.compile(r"(?is)<(script|style)\b.*?(?:</\1>|$)|<[^<>]*>")


def fold_redesign(collector: list[Note]) -> list[Note]:
    groups: dict[str, dict[str, Note]] = {}
    rest = []
    for note in collector:
        if (group := _group(note)) is None:
            rest.append(note)
        else:
            groups.setdefault(group, {}).setdefault(note.place.path, note)
    if sum(map(len, groups.values())) < MIN_PATHS:
        return collector
    return rest + [_as_one(path, list(members.values())) for path, members in groups.items()]


def _group(note: Note) -> str | None:
    path = note.place.path
    if note.noise or " $" in path or _RESTRICTING.search(path) or _looks_like_a_fault(note):
        return None
    if _LOOKS.search(path):
        return "*@class"
    if note.kind not in ("added", "wrapped"):
        return None
    return "script" if _SCRIPT.search(path) else "*"


def _looks_like_a_fault(note: Note) -> bool:
    base, new = (truncate(str(value or ""), 4000) for value in (note.base, note.new))
    if note.place.path.endswith(("@class", "@style")):
        return any(pattern.search(new) and not pattern.search(base) for pattern in (_HIDING, _ERROR))
    if note.kind == "wrapped":
        return _HIDING.search(new.partition(">")[0]) is not None
    return note.kind == "added" and bool(_EMBEDDING.search(new) or _ERROR.search(_TAG.sub(" ", new)))


def _as_one(path: str, members: list[Note]) -> Note:
    listed = partial(_listed, members)
    base, new = listed()
    if path == "*@class":
        return Note("html", "changed", Place(path), base, new, (_MARKUP, _MARKUP), listed)
    return Note("html", "added", Place(path), None, new, ("absent", _MARKUP), lambda: ("", new))


def _listed(members: list[Note]) -> tuple[str, str]:
    def line(note: Note, value: object) -> str:
        return f"{note.place.path}: {truncate(' '.join(str(value or '').split()), 140)}"

    return "\n".join(line(note, note.base) for note in members), "\n".join(line(note, note.new) for note in members)
