"""What keeps one pair from stalling a run. Each limit counts work, never time, so every machine stops alike."""

MAX_DEPTH = 500
MAX_STRUCTURED_CHARS = 16_000_000
MAX_TAGS = 250_000
MAX_JSON_VALUES = 2_000_000
MAX_PATHS = 500
MAX_PER_PATH = 20
MAX_VALUE_CHARS = 2_000
_MAX_READ_CHARS = 600_000_000
_MAX_STEPS = 400_000
_CHARS_A_NODE = 600
"""Handling a node in Python costs about as much as writing this much text in C."""


class Unfit(Exception):
    """A body cannot be compared in its format. The cause is fixed words, never a part of the body."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause


def too_deep() -> Unfit:
    return Unfit(f"nested deeper than {MAX_DEPTH} levels")


def check_tags(text: str) -> None:
    if len(text) > MAX_TAGS and text.count("<") > MAX_TAGS:
        raise Unfit(f"over {MAX_TAGS:,} tags")


class Budget:
    """A walk reads a subtree again at each level above a change, so its work is depth times size."""

    def __init__(self) -> None:
        self._chars = _MAX_READ_CHARS
        self._steps = _MAX_STEPS

    def spend_on_nodes(self, count: int) -> None:
        self.spend(count * _CHARS_A_NODE)

    def spend(self, chars: int, depth: int = 0) -> None:
        self._chars -= chars
        self._steps -= 1
        if depth > MAX_DEPTH:
            raise too_deep()
        if self._chars < 0 or self._steps < 0:
            raise Unfit("too much differs to compare by structure")
