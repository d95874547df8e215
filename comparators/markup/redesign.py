"""Gives the many small differences of a redesigned page their aliases: `*`, `*@class` and `script`.

Users have accept rules for these three fingerprints. What each of them covers must therefore never change.
"""

import re

from msgspec.structs import replace

from neo.comparators.core.collector import DifferenceCollector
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


def alias_redesign(differences: list[Difference], collector: DifferenceCollector) -> None:
    # Differences that share an alias already, such as attributes that came together, count as one.
    sharing: dict[int, list[Difference]] = {}
    for difference in differences:
        sharing.setdefault(id(difference.alias or difference), []).append(difference)
    groups: dict[Place, list[Difference]] = {}
    for members in sharing.values():
        places = {_group_of(_as_aliased(member)) for member in members if not member.noise}
        if len(places) == 1 and (place := places.pop()):
            groups.setdefault(place, []).extend(members)
    if sum(len({(member.alias or member).path for member in members}) for members in groups.values()) < MIN_PATHS:
        return
    for place, members in groups.items():
        if place == _ANY_CLASS:
            collector.set_alias(members, collector.make_alias("changed", place, (_MARKUP, _MARKUP)))
        else:
            collector.set_alias(members, collector.make_alias("added", place, (ABSENT, _MARKUP)))


def _as_aliased(difference: Difference) -> Difference:
    return replace(difference.alias, base=difference.base, new=difference.new) if difference.alias else difference


def _group_of(difference: Difference) -> Place | None:
    """Return the place of the alias that this difference would get, or None if it gets none."""
    place = difference.place
    if "json" in place.kinds or _is_restricting(place) or _looks_like_an_error(difference):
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
