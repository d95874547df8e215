"""Writes the steps of a path in JSON, and parses and matches the JSONPath patterns of rules.

A pattern is `$` followed by steps: `.key`, `["any key"]`, `[3]`, `[*]` or `.*` (any key or item), and `..step` (at any
depth). Steps match whole, so `$.price` never matches `$.priceTax`. After a space, a pattern may go on in the format
that a string holds, as in `$.payload $.price` or `$.link query:page`.
"""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

ROOT = "$"
ANY_KEY = ".*"

Key = str | int | None
"""A member's key, an item's index, or None for any of them."""

_BARE_KEY = re.compile(r"[^\W\d][\w-]*")
_QUOTED = r'''"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*"'''
_SEVERAL_KEYS = re.compile(rf"\[{_QUOTED}(?:,{_QUOTED})+\]$")
_STEP = re.compile(
    r"""\.{0,2}(?:
        \[\s*(?:(?P<star>\*)?|(?P<index>\d{1,18})|(?P<double>"(?:[^"\\]|\\.)*")|'(?P<single>(?:[^'\\]|\\.)*)')\s*\]
        |(?<=\.)(?P<bare>[^.\[\]\s]+)
    )""",
    re.VERBOSE,
)
_INNER_PATH = re.compile(r" +(?=\$|(?:query|form):|(?:html|xml|events|rsc) )")


def format_key(key: str) -> str:
    """Write the step to one member."""
    return f".{key}" if _BARE_KEY.fullmatch(key) else f"[{json.dumps(key, ensure_ascii=False)}]"


def format_keys(keys: Iterable[str]) -> str:
    """Write the step to several members of one object: `["a","b"]`."""
    return f"[{','.join(json.dumps(key, ensure_ascii=False) for key in keys)}]"


def split_keys(path: str) -> tuple[str, tuple[str, ...]]:
    """Split a last step that `format_keys` wrote off a path. Without one, there are no keys."""
    found = _SEVERAL_KEYS.search(path)
    return (path[: found.start()], tuple(json.loads(found[0]))) if found else (path, ())


class Pattern(NamedTuple):
    steps: tuple[tuple[Key, bool], ...]
    """Each step is a key, and whether it may lie at any depth below the previous step."""
    inner: str = ""
    """The path within the string that the steps lead to. `matches` and `covers` do not look at it."""

    def matches(self, keys: Iterable[Key]) -> bool:
        """Return whether the pattern names exactly the value that these keys lead to."""
        return self._match(keys, or_ancestor=False)

    def covers(self, keys: Iterable[Key]) -> bool:
        """Return whether the pattern names the value that these keys lead to, or a value that holds it."""
        return self._match(keys, or_ancestor=True)

    def _match(self, keys: Iterable[Key], *, or_ancestor: bool) -> bool:
        end = len(self.steps)
        reached = {0}
        for key in keys:
            if not reached or (or_ancestor and end in reached):
                break
            following = set()
            for at in reached - {end}:
                wanted, at_any_depth = self.steps[at]
                if wanted is None or wanted == key:
                    following.add(at + 1)
                if at_any_depth:
                    following.add(at)
            reached = following
        return end in reached


@lru_cache(maxsize=4096)
def parse_pattern(text: str) -> Pattern:
    """Raises ValueError, with a message for the user, if the text is not a pattern."""
    outer, inner = _split_inner_path(text.strip())
    if inner.startswith(ROOT):
        parse_pattern(inner)
    return Pattern(tuple((key, step.startswith("..")) for key, step in split_pattern(outer)), inner)


def _split_inner_path(text: str) -> tuple[str, str]:
    at = len(ROOT)
    while step := _STEP.match(text, at):
        at = step.end()
    space = _INNER_PATH.match(text, at)
    return (text[:at], text[space.end() :]) if space else (text, "")


def split_pattern(text: str) -> Iterator[tuple[Key, str]]:
    """Yield the key and the text of each step after the root."""
    rest = text.strip()
    if not rest.startswith(ROOT):
        raise ValueError(f'"{text}" is not a JSONPath: begin with $, as in $.items[*].price')
    at = len(ROOT)
    while at < len(rest):
        found = _STEP.match(rest, at)
        if found is None:
            raise ValueError(f'"{text}" is not a JSONPath from "{rest[at:]}" on: use .key, ["a key"], [*] or ..key')
        try:
            yield _key_of(found), found[0]
        except json.JSONDecodeError as error:
            raise ValueError(f'"{text}" is not a JSONPath: {found["double"]} is not a JSON string') from error
        at = found.end()


def _key_of(found: re.Match[str]) -> Key:
    if found["index"]:
        return int(found["index"])
    if found["double"]:
        return str(json.loads(found["double"]))
    if found["single"] is not None:
        return re.sub(r"\\(.)", r"\1", found["single"])
    return None if found["bare"] in (None, "*") else found["bare"]
