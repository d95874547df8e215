"""Compares bytes, and reports bodies of which only a length and a keyed digest were stored."""

import hashlib

from neo.comparators.core.collector import DifferenceCollector
from neo.comparators.text import BODY


def compare_bytes(base: bytes, new: bytes, collector: DifferenceCollector) -> None:
    if base != new:
        report_changed_bytes(_describe(base), _describe(new), collector)


def report_changed_bytes(base: str, new: str, collector: DifferenceCollector, new_type: str = "bytes") -> None:
    collector.comparator = "binary"
    collector.add("changed", BODY, base, new, ("bytes", new_type), lambda: (base, new))


def _describe(data: bytes) -> str:
    return f"{len(data):,} bytes, SHA-256 {hashlib.sha256(data).hexdigest()[:12]}"
