"""Rates a difference. Failures are the worst, then lost content and weaker security, then changes, then additions."""

import re
from typing import get_args

from neo.causes.harm import HIDING, is_restricting, is_timing, visible_text
from neo.delta import Severity
from neo.difference import CALL_COMPARATORS, Difference
from neo.edit.explain import FAILED_VALUE
from neo.http.faults import SOUND, Fault
from neo.place import Place, Step

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""The worst severity comes first."""

_SECURITY_HEADERS = (
    "content-security-policy", "strict-transport-security", "x-frame-options", "x-content-type-options",
    "referrer-policy", "permissions-policy", "cross-origin-", "www-authenticate",
)  # fmt: skip
_SECURITY_DIRECTIVES = re.compile(r"\b(?:secure|httponly|samesite|private|no-store|strict|lax)\b")
_STYLING_ATTRIBUTE = re.compile(r"class|style|width|height|rel|lang|role|aria-[\w-]+")
_NON_CONTENT_WORD = re.compile(r"\b(?:script|style|link|meta|br|hr)\b[^ >]*$")
_TOLERATED_FAULTS = (
    Fault.BARE_DEFLATE,
    Fault.UNDECLARED_CHARSET,
    Fault.BYTE_ORDER_MARK,
    Fault.AMBIGUOUS_FRAMING,
    Fault.IRREGULAR_LINES,
    Fault.HEADER_NOT_UTF_8,
    Fault.UNKNOWN_CHARSET,
)
"""Some clients can read a message with one of these."""
_EMPTY: tuple[object, ...] = ("", [], {}, None)


def severity_of_difference(difference: Difference) -> Severity:
    if difference.comparator == "status":
        return _status_severity(difference.base_type, difference.new_type)
    if difference.comparator == "calls":
        return "medium" if difference.kind == "added" else "high"
    if difference.comparator in CALL_COMPARATORS:
        return _call_severity(difference)
    if difference.base_type == SOUND:
        return "high" if difference.new_type in _TOLERATED_FAULTS else "critical"
    if difference.new_type == SOUND:
        return "low"
    if difference.part == "request":
        return "medium" if difference.kind in ("added", "reordered") else "high"
    if difference.comparator in ("header", "trailer"):
        return _header_severity(difference)
    if difference.new_type in ("much shorter", "much longer"):
        return "high"
    if difference.comparator == "html" and (harm := _harm_of_markup(difference)):
        return harm
    if difference.kind in ("wrapped", "unwrapped"):
        return "low" if difference.comparator == "html" else "high"
    if difference.kind in ("added", "reordered") or _is_styling(difference.place):
        return "low"
    if difference.comparator == "html" and _is_non_content(difference.place):
        return "medium"
    if difference.comparator == "text" and difference.place.kinds == ("body",) and difference.kind == "changed":
        return "medium"  # Lines that came or went are changes too, as in an edited style sheet.
    if difference.kind == "removed" and isinstance(difference.base, str) and is_timing(difference.base):
        return "low"
    if difference.kind == "removed":
        return "medium" if difference.comparator == "json" and difference.base in _EMPTY else "high"
    emptied = difference.new_type == "empty" or (difference.new in _EMPTY and difference.base not in _EMPTY)
    return "high" if emptied or difference.kind == "type_changed" else "medium"


def _call_severity(difference: Difference) -> Severity:
    """A write that is lost or that hits every row is the worst. Fewer reads are mostly an improvement."""
    if difference.comparator == "read":
        is_count = difference.place.kinds == ("pool", "call")
        return "low" if is_count and difference.kind == "removed" else "high"
    lost_where = difference.kind == "removed" and difference.place.steps[-1] == Step("clause", "WHERE")
    return "critical" if lost_where or difference.base_type == "COMMIT" else "high"


def _harm_of_markup(difference: Difference) -> Severity | None:
    """Rate what looks like a mere addition or styling, but shows a failure or takes something away."""
    place, base, new = difference.place, str(difference.base or ""), str(difference.new or "")
    if place.attributes in (("class",), ("style",)):
        return "medium" if HIDING.search(new) and not HIDING.search(base) else None
    if difference.kind == "wrapped":
        return "medium" if HIDING.search(new.partition(">")[0]) else None
    if difference.kind != "added":
        return None
    if place.is_element and FAILED_VALUE.search(new) and FAILED_VALUE.search(visible_text(new)):
        return "high"
    return "medium" if is_restricting(place) else None


def _is_styling(place: Place) -> bool:
    return len(place.attributes) == 1 and _STYLING_ATTRIBUTE.fullmatch(place.attributes[0]) is not None


def _is_non_content(place: Place) -> bool:
    """Return whether the place is in something that is not a page's content, such as a `script` or a `meta`.

    Steps are read from the last one back to the nearest element or JSON root. The search also ends at a key with a
    space, which is data and not a name.
    """
    for step in reversed(place.steps):
        names = ",".join(step.names) or step.name
        if _NON_CONTENT_WORD.search(names):
            return True
        if step.kind in ("element", "child_element", "json") or " " in names:
            break
    return False


def _status_severity(base: str, new: str) -> Severity:
    def level(outcome: str) -> int:
        return max(int(outcome) // 100, 3) if outcome.isdecimal() else 5

    return "critical" if level(new) > level(base) else "high"


def _header_severity(difference: Difference) -> Severity:
    name = difference.place.header
    base, new = (str(value or "").lower() for value in (difference.base, difference.new))
    if name == "grpc-status":
        return "critical" if base in ("0", "") and new != "0" else "high"
    if name.startswith("access-control-allow-"):
        return "high" if difference.kind != "removed" else "medium"
    if name.startswith(_SECURITY_HEADERS):
        return "low" if difference.kind == "added" and "unsafe-" not in new else "high"
    if name.startswith(("set-cookie", "cache-control")):
        lost = set(_SECURITY_DIRECTIVES.findall(base)) - set(_SECURITY_DIRECTIVES.findall(new))
        attribute_gone = difference.kind == "removed" and name.startswith("set-cookie")
        return "high" if lost or attribute_gone else "medium"
    if difference.kind != "added" and name.startswith(("content-type", "location", "content-disposition")):
        return "high"
    return "medium" if difference.kind == "removed" else "low"
