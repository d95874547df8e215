"""Values and excerpts as a delta holds them: plain JSON, and short."""

import math
import re
from decimal import Decimal
from typing import Any

from neo.comparators.core.limits import MAX_VALUE_CHARS

MORE = "…"
_MAX_LEVELS = 8
_LEAD = 200
_PARTIAL_START = re.compile(r"\w{0,100}")
_PARTIAL_END = re.compile(r"\w{1,100}$")


def shown_pair(base: Any, new: Any) -> tuple[Any, Any]:
    if isinstance(base, str) and isinstance(new, str):
        return around_change(base, new)
    return shown(base), shown(new)


def around_change(base: str, new: str, limit: int = MAX_VALUE_CHARS) -> tuple[str, str]:
    """Long texts are cut to where they first part."""
    start = max(0, _common_length(base, new) - _LEAD) if max(len(base), len(new)) > limit else 0
    return clipped(base, limit, start), clipped(new, limit, start)


def _common_length(base: str, new: str) -> int:
    """To within a few characters."""
    at = 0
    for step in (4096, 16):
        while at < len(base) and base[at : at + step] == new[at : at + step]:
            at += step
    return at if base != new else 0


def clipped(text: str, limit: int = MAX_VALUE_CHARS, start: int = 0) -> str:
    """Cut between words, so that no half of a token or of a hidden word is left."""
    piece = text[start : start + limit]
    if start + limit < len(text):
        piece = piece[:-100] + _PARTIAL_END.sub("", piece[-100:]) + MORE
    if start:
        piece = MORE + _PARTIAL_START.sub("", piece, count=1)
    return piece if piece.isascii() else piece.encode(errors="backslashreplace").decode()


def shown(value: Any, limit: int = MAX_VALUE_CHARS) -> Any:
    room = limit

    def cut(value: Any, level: int) -> Any:
        nonlocal room
        room -= 8
        if isinstance(value, dict | list):
            if level == _MAX_LEVELS and value:
                return MORE
            members: dict[str, Any] = {}
            for key, member in value.items() if isinstance(value, dict) else enumerate(value):
                if room <= 0:
                    members[MORE] = f"{len(value) - len(members)} more"
                    break
                members[cut(str(key), level)] = cut(member, level + 1)
            return members if isinstance(value, dict) else list(members.values())
        if value is None or isinstance(value, bool) or (isinstance(value, int) and abs(value) < 10**40):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
        text = clipped(str(value) if isinstance(value, str | int | float | Decimal) else repr(value), max(room, _LEAD))
        room -= len(text)
        return text

    return cut(value, 0)
