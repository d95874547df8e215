"""The `[[mirror.rewrite]]` rules, which change the path and the query of a copy."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote, unquote_plus

from neo.rules.table import Table, toml_value_text

_PATH_CHARACTERS = "/%:@!$&'()+,;="


class Rewrite(Table, frozen=True):
    prefix: str = "/"
    """The rule is for the paths that begin with these whole segments."""
    to: str | None = None
    set_query: dict[str, str | int | bool] = {}  # noqa: RUF012  # msgspec copies a mutable default.
    drop_query: tuple[str, ...] = ()
    control: bool = False
    """A control runs build N, so it gets N's URL unless this is set."""

    def __post_init__(self) -> None:
        if self.to is None and not (self.set_query or self.drop_query):
            raise ValueError("the rule changes nothing: give to, set_query or drop_query")
        for key, path in (("prefix", self.prefix), ("to", self.to)):
            if path is not None and not (re.fullmatch(r"/[^?#*]*", path.strip()) and path.isprintable()):
                raise ValueError(f'{key} is "{path}": give the start of a path, such as /api/v2, with no query or *')
        if not all(name.strip() for name in (*self.set_query, *self.drop_query)):
            raise ValueError("the name of a query parameter is empty")

    @property
    def prefixes(self) -> tuple[str, str]:
        """The prefix on N and on N+1, as a URL has them, with no slash at the end."""
        old, new = (quote(path.strip().rstrip("/"), _PATH_CHARACTERS) for path in (self.prefix, self.to or self.prefix))
        return old, new

    def rest_of(self, path: str) -> str | None:
        """Return what follows the prefix in a raw path, or None if the path has another prefix."""
        wanted = self.prefixes[0].split("/")
        found = path.split("/", len(wanted))[: len(wanted)]
        return path[len("/".join(found)) :] if list(map(unquote, found)) == list(map(unquote, wanted)) else None

    def apply(self, target: str) -> str:
        """Rewrite a raw path with its query. What the rule does not name stays as it was written."""
        path, mark, query = target.partition("?")
        if self.to is not None:
            path = self.prefixes[1] + (self.rest_of(path) or "") or "/"
        if not (self.set_query or self.drop_query):
            return path + mark + query
        unset = {name.strip(): toml_value_text(value) for name, value in self.set_query.items()}
        dropped = {name.strip() for name in self.drop_query} | unset.keys()
        items = []
        for item in query.split("&") if query else ():
            key = item.partition("=")[0]
            if (name := unquote_plus(key)) in unset:
                items.append(f"{key}={quote(unset.pop(name), safe='')}")
            elif name not in dropped:
                items.append(item)
        items += [f"{quote(name, safe='')}={quote(value, safe='')}" for name, value in unset.items()]
        return f"{path}?{'&'.join(items)}" if items else path


def find_rewrite(rules: Iterable[Rewrite], target: str, side: str) -> Rewrite | None:
    """Return the first rule for this side whose prefix the path has."""
    path = target.partition("?")[0]
    for_side = (rule for rule in rules if side == "NEW" or (side == "CONTROL" and rule.control))
    return next((rule for rule in for_side if rule.rest_of(path) is not None), None)
