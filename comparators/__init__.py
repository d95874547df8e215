"""Finds the differences between two records. It does no I/O.

`pair` is the entry point. `registry` lists the body formats, and `body` chooses one.
"""

from neo.comparators.core.collector import PairBlindSpot
from neo.comparators.http.status import has_content, is_harmless_gap
from neo.comparators.noise.rules import COINCIDING_NOISE, GUESSED_NOISE
from neo.comparators.pair import Comparison, compare, make_excerpts
from neo.comparators.parsed import ParsedRecord
from neo.comparators.plugins import Comparator

__all__ = [
    "COINCIDING_NOISE",
    "GUESSED_NOISE",
    "Comparator",
    "Comparison",
    "PairBlindSpot",
    "ParsedRecord",
    "compare",
    "has_content",
    "is_harmless_gap",
    "make_excerpts",
]
