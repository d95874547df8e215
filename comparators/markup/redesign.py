"""Merges the many small differences of a redesigned page.

A redesign adds markup and changes classes in dozens of places, for one cause. Those differences become at most three,
so that lost or changed content stands out beside them.
"""

import re

from msgspec.structs import replace

from neo.comparators.core.collector import Collected
from neo.comparators.core.truncate import truncate
from neo.difference import ABSENT, Difference
from neo.place import Place, Step

MIN_PATHS = 8
_MARKUP = "markup"
_ANY_ELEMENT = Place((Step("element", "*"),))
_ANY_CLASS = Place((*_ANY_ELEMENT.steps, Step("attribute", "class")))
_ANY_SCRIPT = Place((Step("element", "script", "script"),))
_STYLING_ATTRIBUTES = (("class",), ("style",))
# Adding one of these takes something away from the visitor.
_RESTRICTING_ATTRIBUTE = re.compile(r"(?:disabled|hidden|readonly|required|checked|selected|inert)\b")
_RESTRICTING_TAG = re.compile(r"(?:meta|base)\b")
# An error also appears as added markup, and must not be accepted together with a redesign.
_ERROR = re.compile(
    r"(?i)\b(?:errors?|exception|traceback|fatal|warning|failed|unavailable|undefined|nan)\b|\[object |\{\{"
)
_HIDING = re.compile(r"(?i)display: ?none|visibility: ?hidden|(?<![\w-])(?:hidden|d-none|invisible)(?![\w-])")
_EMBEDDING = re.compile(r"""(?i)<(?:iframe|embed|object)\b|<script\b[^<>]{0,300}\bsrc=["']?(?:https?:)?//""")
_TAG = re.compile(r"(?is)<(script|style)\b.*?(?:</\1>|$)|<[^<>]*>")


def fold_redesign(collected: list[Collected]) -> list[Collected]:
    groups: dict[Place, dict[str, Difference]] = {}
    rest = []
    for difference, excerpts in collected:
        if (group := _group_of(difference)) is None:
            rest.append((difference, excerpts))
        else:
            groups.setdefault(group, {}).setdefault(difference.path, difference)
    if sum(map(len, groups.values())) < MIN_PATHS:
        return collected
    return rest + [_merge(place, list(members.values())) for place, members in groups.items()]


def _group_of(difference: Difference) -> Place | None:
    """Return the place of the merged difference that this one belongs to, or None if it must stay apart."""
    place = difference.place
    if difference.noise or "json" in place.kinds or _is_restricting(place) or _looks_like_an_error(difference):
        return None
    if place.attributes in _STYLING_ATTRIBUTES or (place.is_element and place.steps[-1].name == "style"):
        return _ANY_CLASS
    if difference.kind not in ("added", "wrapped"):
        return None
    return _ANY_SCRIPT if place.is_element and place.steps[-1].tag == "script" else _ANY_ELEMENT


def _is_restricting(place: Place) -> bool:
    tags = (element.tag for element in place.elements)
    return any(map(_RESTRICTING_ATTRIBUTE.match, place.attributes)) or any(map(_RESTRICTING_TAG.match, tags))


def _looks_like_an_error(difference: Difference) -> bool:
    base, new = (truncate(str(value or ""), 4000) for value in (difference.base, difference.new))
    if difference.place.attributes in _STYLING_ATTRIBUTES:
        return any(pattern.search(new) and not pattern.search(base) for pattern in (_HIDING, _ERROR))
    if difference.kind == "wrapped":
        return _HIDING.search(new.partition(">")[0]) is not None
    return difference.kind == "added" and bool(_EMBEDDING.search(new) or _ERROR.search(_TAG.sub(" ", new)))


def _merge(place: Place, members: list[Difference]) -> Collected:
    """Return one difference whose values list the members, one on each line."""
    base = "\n".join(_line(member.path, member.base) for member in members)
    new = "\n".join(_line(member.path, member.new) for member in members)
    merged = Difference(
        comparator="html", kind="added", path=place.path, place=place, new=new, base_type=ABSENT, new_type=_MARKUP
    )
    if place == _ANY_CLASS:
        return replace(merged, kind="changed", base=base, base_type=_MARKUP), lambda: (base, new)
    return merged, lambda: ("", new)


def _line(path: str, value: object) -> str:
    return f"{path}: {truncate(' '.join(str(value or '').split()), 140)}"
