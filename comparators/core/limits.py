"""Limits that keep one pair from stalling a run. They count work, not time, so all machines get the same result."""

MAX_DEPTH = 500
MAX_STRUCTURED_CHARS = 16_000_000
MAX_TAGS = 250_000
MAX_JSON_VALUES = 2_000_000
MAX_NESTED_FORMATS = 8
MAX_NESTED_CHARS = 4_000_000
MAX_PATHS = 500
MAX_CHANGES = 20_000
MAX_SPLIT_CHARS = 1_000_000
MAX_VALUE_CHARS = 2_000
MAX_DEEPDIFF_COMPARISONS = 2_500
_COMPARISONS_PER_DEEPDIFF_CALL = 40
_MAX_READ_CHARS = 600_000_000
_MAX_STEPS = 400_000
_CHARS_PER_NODE = 600
"""Handling a node in Python costs about as much as writing this much text in C."""


class CannotCompare(Exception):
    """A body cannot be compared in its format. The cause is a fixed text and never quotes the body."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause


def too_deep_error() -> CannotCompare:
    return CannotCompare(f"nested deeper than {MAX_DEPTH} levels")


def check_tag_count(text: str) -> None:
    if len(text) > MAX_TAGS and text.count("<") > MAX_TAGS:
        raise CannotCompare(f"over {MAX_TAGS:,} tags")


class CompareBudget:
    """Limits the work of one tree walk, which reads a subtree again at each level above a change."""

    def __init__(self) -> None:
        self._chars = _MAX_READ_CHARS
        self._steps = _MAX_STEPS

    def spend_on_nodes(self, count: int) -> None:
        self.spend(count * _CHARS_PER_NODE)

    def spend(self, chars: int, depth: int = 0) -> None:
        self._chars -= chars
        self._steps -= 1
        if depth > MAX_DEPTH:
            raise too_deep_error()
        if self._chars < 0 or self._steps < 0:
            raise CannotCompare("too much differs to compare by structure")


class DeepDiffBudget:
    """Limits DeepDiff's work on one body. It compares the values of each item with those of every other item."""

    def __init__(self) -> None:
        self._comparisons = MAX_DEEPDIFF_COMPARISONS

    def try_spend(self, base_sizes: list[int], new_sizes: list[int]) -> bool:
        """Take the cost of two lists whose items have these numbers of values. Return False if too little is left."""
        cost = _COMPARISONS_PER_DEEPDIFF_CALL + sum(max(one, other) for one in base_sizes for other in new_sizes)
        if cost > self._comparisons:
            return False
        self._comparisons -= cost
        return True
