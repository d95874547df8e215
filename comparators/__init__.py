"""Finds the differences between two records. It does no I/O.

`pair` is the entry point. `registry` lists the body formats, and `body` chooses one.
"""

from neo.comparators.core.collector import PairBlindSpot
from neo.comparators.http.status import has_content, is_harmless_gap
from neo.comparators.json.lists import is_key_name
from neo.comparators.noise.relative_times import has_only_ticked
from neo.comparators.noise.rules import COINCIDING_NOISE, DISTINCT_NOISE, GUESSED_NOISE, NOW, TIMING, name_words
from neo.comparators.noise.swaps import Swap, find_swaps
from neo.comparators.pair import Comparison, compare, make_excerpts
from neo.comparators.parsed import ParsedRecord
from neo.comparators.plugins import Comparator

__all__ = [
    "COINCIDING_NOISE",
    "DISTINCT_NOISE",
    "GUESSED_NOISE",
    "NOW",
    "TIMING",
    "Comparator",
    "Comparison",
    "PairBlindSpot",
    "ParsedRecord",
    "Swap",
    "compare",
    "find_swaps",
    "has_content",
    "has_only_ticked",
    "is_harmless_gap",
    "is_key_name",
    "make_excerpts",
    "name_words",
]
