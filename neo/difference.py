"""A difference: one thing that is not the same on two sides of a pair."""

import hashlib
from typing import Any, Literal

import msgspec

Kind = Literal["changed", "type_changed", "added", "removed", "reordered", "wrapped", "unwrapped", "repeated"]
Part = Literal["request", "response"]

ABSENT = "absent"


class Difference(msgspec.Struct, frozen=True, kw_only=True):
    comparator: str
    kind: Kind
    path: str
    """Free of values and positions, so that one cause has one path: `$.items[*].price`."""
    base: Any = None
    new: Any = None
    """Both are JSON values. A side that lacks the thing has None, and `ABSENT` as its type."""
    base_type: str = "string"
    new_type: str = "string"
    """For a status: the code, or the kind of failure."""
    part: Part = "response"
    location: str = ""
    """Where exactly in this pair, when that says more than the path: `$.items[3].price`."""
    noise: str | None = None
    """The reason, when a built-in rule knows this for noise."""
    shaped: bool = False
    """A value changed and kept its shape: only its numbers or ids differ, and its words are the same."""

    def fingerprint(self, pool: str) -> str:
        """Users commit these, so the recipe never changes."""
        facts = (pool, self.part, self.comparator, self.kind, self.path, self.base_type, self.new_type)
        return hashlib.sha256("\0".join(facts).encode(errors="backslashreplace")).hexdigest()[:12]
