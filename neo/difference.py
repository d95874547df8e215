"""A difference: one thing that is not the same on two sides of a pair."""

import hashlib
from typing import Any, Literal

import msgspec

from neo.place import Place

Kind = Literal["changed", "type_changed", "added", "removed", "reordered", "wrapped", "unwrapped", "repeated"]
Part = Literal["request", "response"]

ABSENT = "absent"

CALL_COMPARATORS = ("write", "read")
"""The comparators of the calls that the sandbox mode captures."""


class Piece(msgspec.Struct, frozen=True, kw_only=True):
    """Adjacent words that changed in a text. Each is judged by itself, so noise cannot hide a change beside it."""

    base: str
    new: str
    """Either is empty if words were only added or removed."""
    before: str = ""
    after: str = ""
    """The nearest word without a digit on each side in N's text, with what stands between it and the piece.
    A number in between is written as `#`."""
    start: int = 0
    """Where the piece begins in N's whole text."""
    noise: str | None = None
    shaped: bool = False


class Difference(msgspec.Struct, frozen=True, kw_only=True, eq=False):
    comparator: str
    kind: Kind
    path: str
    """The path holds no values or positions, so that one cause has one path: `$.items[*].price`."""
    base: Any = None
    new: Any = None
    """Both are JSON values. A side that lacks the thing has None, and `ABSENT` as its type."""
    base_type: str = "string"
    new_type: str = "string"
    """A JSON type, `absent`, `empty`, `element`, a body's format, or a status or kind of failure."""
    part: Part = "response"
    location: str = ""
    """The exact position in this pair, if that says more than the path: `$.items[3].price`."""
    noise: str | None = None
    """The reason, if a built-in noise rule or a tolerance matches."""
    shaped: bool = False
    """Whether a value changed but kept its shape: it is noise or not a string, or only its numbers and ids differ."""
    place: Place = Place()
    """The steps that `path` and `location` were written from. A plugin leaves it out, and Neo fills it in."""
    pieces: tuple[Piece, ...] = ()
    """The words that changed in a text. There are none if the value is judged whole."""
    size: int = 1
    """How many items were added or removed. For a new order, how many positions the items moved in all."""
    digest: str = ""
    """A hash of both whole values, if `base` or `new` was truncated."""
    alias: "Difference | None" = None
    """What format 1's first release reported in place of this, if it folded or did not open the place. It has no
    values. Rules that were written for it still apply."""

    def __eq__(self, other: object) -> bool:
        return self._compared_fields() == other._compared_fields() if isinstance(other, Difference) else NotImplemented

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._compared_fields())

    def _compared_fields(self) -> tuple[object, ...]:
        """Return the fields before `place`, so that a difference that a program builds can equal one of Neo's."""
        return msgspec.structs.astuple(self)[: self.__struct_fields__.index("place")]

    def fingerprint(self, pool: str) -> str:
        """Users commit fingerprints to their rules, so this computation must never change."""
        facts = (pool, self.part, self.comparator, self.kind, self.path, self.base_type, self.new_type)
        return hashlib.sha256("\0".join(facts).encode(errors="backslashreplace")).hexdigest()[:12]
