"""Gives the values in a link one place on both sides, although a `rewrite` rule gave the target another prefix."""

from collections.abc import Iterable

from neo.rules.rewrite import Rewrite
from neo.visits.scan import Scanner, Value


class PathPrefixes:
    def __init__(self, rewrites: Iterable[Rewrite]) -> None:
        prefixes = {prefix for rule in rewrites if rule.to is not None for prefix in rule.prefixes if prefix}
        self._longest_first = sorted(map(_as_in_place, prefixes), key=len, reverse=True)

    def remove(self, value: Value) -> Value:
        """The place `header location/v2/orders/*` becomes `header location/orders/*`."""
        for prefix in self._longest_first:
            start = value.place.find("/")
            rest = value.place[start + len(prefix) :]
            if start >= 0 and value.place.startswith(prefix, start) and rest[:1] in ("", "/", "?"):
                return value._replace(place=value.place[:start] + rest)
        return value


def _as_in_place(prefix: str) -> str:
    """A place has `*` for each step that may be an id."""
    steps: list[Value] = []
    Scanner(steps.append).url(prefix, "")
    return steps[-1].place if steps else prefix
