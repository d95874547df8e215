"""Finds the differences between two records. It does no I/O.

`pair` is the entry point. `registry` lists the body formats, and `body` chooses one.
"""

from neo.comparators.core.collector import Gap
from neo.comparators.noise.rules import FRESH
from neo.comparators.pair import Comparison, compare, contexts
from neo.comparators.parsed import Parsed
from neo.comparators.plugins import Comparator

__all__ = ["FRESH", "Comparator", "Comparison", "Gap", "Parsed", "compare", "contexts"]
