"""Shortens values and excerpts, and turns them into plain JSON, so that a delta can hold them."""

import math
import re
from decimal import Decimal
from typing import Any

from neo.comparators.core.limits import MAX_VALUE_CHARS

ELLIPSIS = "…"
_MAX_DEPTH = 8
_CHARS_BEFORE_CHANGE = 200
_PARTIAL_START = re.compile(r"\w{0,100}")
_PARTIAL_END = re.compile(r"\w{1,100}$")


def truncate_pair(base: Any, new: Any) -> tuple[Any, Any]:
    if isinstance(base, str) and isinstance(new, str):
        return truncate_near_change(base, new)
    return truncate_value(base), truncate_value(new)


def truncate_near_change(base: str, new: str, limit: int = MAX_VALUE_CHARS) -> tuple[str, str]:
    """Shorten two long texts to the part where they first differ."""
    start = max(0, _common_prefix_length(base, new) - _CHARS_BEFORE_CHANGE) if max(len(base), len(new)) > limit else 0
    return truncate(base, limit, start), truncate(new, limit, start)


def _common_prefix_length(base: str, new: str) -> int:
    """The result may be up to 15 characters too low."""
    at = 0
    for step in (4096, 16):
        while at < len(base) and base[at : at + step] == new[at : at + step]:
            at += step
    return at if base != new else 0


def truncate(text: str, limit: int = MAX_VALUE_CHARS, start: int = 0) -> str:
    """Shorten a text. The cut falls between words, so that no part of a token or of a hidden word is left."""
    piece = text[start : start + limit]
    if start + limit < len(text):
        piece = piece[:-100] + _PARTIAL_END.sub("", piece[-100:]) + ELLIPSIS
    if start:
        piece = ELLIPSIS + _PARTIAL_START.sub("", piece, count=1)
    return piece if piece.isascii() else piece.encode(errors="backslashreplace").decode()


def truncate_value(value: Any, limit: int = MAX_VALUE_CHARS) -> Any:
    chars_left = limit

    def cut(value: Any, depth: int) -> Any:
        nonlocal chars_left
        chars_left -= 8
        if isinstance(value, dict | list):
            if depth == _MAX_DEPTH and value:
                return ELLIPSIS
            members: dict[str, Any] = {}
            for key, member in value.items() if isinstance(value, dict) else enumerate(value):
                if chars_left <= 0:
                    members[ELLIPSIS] = f"{len(value) - len(members)} more"
                    break
                members[cut(str(key), depth)] = cut(member, depth + 1)
            return members if isinstance(value, dict) else list(members.values())
        if value is None or isinstance(value, bool) or (isinstance(value, int) and abs(value) < 10**40):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
        text = truncate(
            str(value) if isinstance(value, str | int | float | Decimal) else repr(value),
            max(chars_left, _CHARS_BEFORE_CHANGE),
        )
        chars_left -= len(text)
        return text

    return cut(value, 0)
