"""Pure functions from two records to their differences. One file a format; `body` chooses among them."""

from neo.comparators.core.collector import Gap
from neo.comparators.noise.rules import FRESH
from neo.comparators.pair import Comparison, compare, context, contexts
from neo.comparators.parsed import Parsed
from neo.comparators.plugins import Comparator

__all__ = ["FRESH", "Comparator", "Comparison", "Gap", "Parsed", "compare", "context", "contexts"]
