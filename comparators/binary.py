"""Bytes, and bodies of which only a length and a keyed digest were stored."""

import hashlib

from neo.comparators.core.collector import Notes
from neo.comparators.text import BODY


def compare_bytes(base: bytes, new: bytes, notes: Notes) -> None:
    if base != new:
        note_changed_bytes(_described(base), _described(new), notes)


def note_changed_bytes(base: str, new: str, notes: Notes) -> None:
    notes.comparator = "binary"
    notes.add("changed", BODY, base, new, ("bytes", "bytes"), lambda: (base, new))


def _described(data: bytes) -> str:
    return f"{len(data):,} bytes, SHA-256 {hashlib.sha256(data).hexdigest()[:12]}"
