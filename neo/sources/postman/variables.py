"""Fills in the `{{variables}}` of a collection."""

import json
import random
import re
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

VARIABLE = re.compile(r"\{\{([^{}]{1,200})\}\}")
_MAX_DEPTH = 10
_MAX_GROWTH = 16 * 1024 * 1024
_MAX_REPLACEMENTS = 100_000
_DYNAMIC: dict[str, Callable[[], object]] = {
    "$guid": uuid.uuid4,
    "$randomUUID": uuid.uuid4,
    "$timestamp": lambda: int(time.time()),
    "$isoTimestamp": lambda: datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
    "$randomInt": lambda: random.randint(0, 1000),
}


def as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def enabled(entries: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the key and the entry of each variable, header or field that is switched on."""
    for entry in entries or ():
        if not entry.get("disabled") and entry.get("enabled", True) and (key := entry.get("key") or entry.get("id")):
            yield as_text(key), entry


def fill(value: object, variables: Mapping[str, str]) -> str:
    """Return the value as text. A variable that has no value stays as it is, and a value may name other variables."""
    growth = replacements = 0

    def replace(found: re.Match[str]) -> str:
        nonlocal growth, replacements
        name = found[1].strip()
        filled = str(_DYNAMIC[name]()) if name in _DYNAMIC else variables.get(name) or found[0]
        growth, replacements = growth + len(filled), replacements + 1
        if growth > _MAX_GROWTH or replacements > _MAX_REPLACEMENTS:
            raise ValueError("its variables grow without end")
        return filled

    text = as_text(value)
    for _ in range(_MAX_DEPTH):
        if (filled_text := VARIABLE.sub(replace, text)) == text:
            break
        text = filled_text
    return text.encode(errors="replace").decode()
