"""How bad a difference is: failures first, then lost content and weakened protection, then changes, then additions."""

import re
from typing import get_args

from neo.delta import Severity
from neo.difference import Difference

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""The worst first."""

_PROTECTING_HEADERS = (
    "content-security-policy", "strict-transport-security", "x-frame-options", "x-content-type-options",
    "referrer-policy", "permissions-policy", "cross-origin-", "www-authenticate",
)  # fmt: skip
_PROTECTING_WORDS = re.compile(r"\b(?:secure|httponly|samesite|private|no-store|strict|lax)\b")
_LOOKS = re.compile(r"@(?:class|style|width|height|rel|lang|role|aria-[\w-]+)$")
_UNSEEN_ELEMENT = re.compile(r"\b(?:script|style|link|meta|br|hr)\b[^ >]*$")
_EMPTY: tuple[object, ...] = ("", [], {}, None)


def severity_of(difference: Difference) -> Severity:
    if difference.comparator == "status":
        return _of_status(difference.base_type, difference.new_type)
    if difference.comparator == "calls":
        return "medium" if difference.kind == "added" else "high"
    if difference.part == "request":
        return "medium" if difference.kind in ("added", "reordered") else "high"
    if difference.comparator == "header":
        return _of_header(difference)
    if difference.kind in ("wrapped", "unwrapped"):
        return "low" if difference.comparator == "html" else "high"
    if difference.kind in ("added", "reordered") or difference.new_type == "markup" or _LOOKS.search(difference.path):
        return "low"
    if difference.comparator == "html" and _UNSEEN_ELEMENT.search(difference.path):
        return "medium"
    if difference.kind == "removed":
        return "medium" if difference.comparator == "json" and difference.base in _EMPTY else "high"
    emptied = difference.new_type == "empty" or (difference.new in _EMPTY and difference.base not in _EMPTY)
    return "high" if emptied or difference.kind == "type_changed" else "medium"


def _of_status(base: str, new: str) -> Severity:
    def level(outcome: str) -> int:
        return max(int(outcome) // 100, 3) if outcome.isdecimal() else 5

    return "critical" if level(new) > level(base) else "high"


def _of_header(difference: Difference) -> Severity:
    name = difference.path.lower()
    base, new = (str(value or "").lower() for value in (difference.base, difference.new))
    if name.startswith("access-control-allow-"):
        return "high" if difference.kind != "removed" else "medium"
    if name.startswith(_PROTECTING_HEADERS):
        return "low" if difference.kind == "added" and "unsafe-" not in new else "high"
    if name.startswith(("set-cookie", "cache-control")):
        lost = set(_PROTECTING_WORDS.findall(base)) - set(_PROTECTING_WORDS.findall(new))
        attribute_gone = difference.kind == "removed" and name.startswith("set-cookie")
        return "high" if lost or attribute_gone else "medium"
    if difference.kind != "added" and name.startswith(("content-type", "location", "content-disposition")):
        return "high"
    return "medium" if difference.kind == "removed" else "low"
