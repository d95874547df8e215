"""The one spelling of a place in JSON, and the patterns that rules match against it.

A pattern is `$` followed by steps: `.key`, `["any key"]`, `[3]`, `[*]` or `.*` (any key or item), and `..step` (at any
depth). Steps match whole, so `$.price` never matches `$.priceTax`.
"""

import json
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from neo.mask_token import with_kinds

ROOT = "$"
ANY_ITEM = "[*]"
ANY_KEY = ".*"

Step = str | int | None
"""A key, a position, or None for any of them."""

_BARE_KEY = re.compile(r"[^\W\d][\w-]*")
_QUOTED = r'''"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*"'''
_UNION = re.compile(rf"\[{_QUOTED}(?:,{_QUOTED})+\]$")
_STEP = re.compile(
    r"""(?P<dots>\.{0,2})(?:
        \[\s*(?:(?P<star>\*)?|(?P<index>\d{1,18})|(?P<double>"(?:[^"\\]|\\.)*")|'(?P<single>(?:[^'\\]|\\.)*)')\s*\]
        |(?<=\.)(?P<bare>[^.\[\]\s]+)
    )""",
    re.VERBOSE,
)


def child(path: str, step: Step) -> str:
    """The path one step further down. A token in a key reads `{kind}`."""
    if not isinstance(step, str):
        return path + ANY_ITEM if step is None else f"{path}[{step}]"
    key = with_kinds(step)
    return f"{path}.{key}" if _BARE_KEY.fullmatch(key) else f"{path}[{json.dumps(key, ensure_ascii=False)}]"


def union(path: str, keys: Iterable[str]) -> str:
    """Several members of one object: `$["a","b"]`."""
    return f"{path}[{','.join(json.dumps(with_kinds(key), ensure_ascii=False) for key in keys)}]"


def members_of(path: str) -> list[str]:
    """Each of the paths that a union stands for; any other path alone."""
    found = _UNION.search(path)
    if found is None:
        return [path]
    return [child(path[: found.start()], key) for key in json.loads(found[0])]


def spell(steps: Iterable[Step]) -> str:
    path = ROOT
    for step in steps:
        path = child(path, step)
    return path


class Pattern(NamedTuple):
    steps: tuple[tuple[Step, bool], ...]
    """Each with whether it may lie at any depth below the last."""

    def matches(self, place: str | Sequence[Step]) -> bool:
        """Whether the pattern names this very place, given by its steps or its spelling."""
        return self._reaches(place, or_above=False)

    def covers(self, place: str | Sequence[Step]) -> bool:
        """Whether the pattern names this place or one that holds it."""
        return self._reaches(place, or_above=True)

    def _reaches(self, place: str | Sequence[Step], *, or_above: bool) -> bool:
        if isinstance(place, str) and len(members := members_of(place)) > 1:
            return all(self._reaches(member, or_above=or_above) for member in members)
        steps = steps_of(place) if isinstance(place, str) else place
        if steps is None:
            return False
        end = len(self.steps)
        reached = {0}
        for step in steps:
            if not reached or (or_above and end in reached):
                break
            following = set()
            for at in reached - {end}:
                wanted, at_any_depth = self.steps[at]
                if wanted is None or wanted == step:
                    following.add(at + 1)
                if at_any_depth:
                    following.add(at)
            reached = following
        return end in reached


@lru_cache(maxsize=4096)
def parse_pattern(text: str) -> Pattern:
    """Raises ValueError, with the way out, for text that is not a pattern."""
    rest = text.strip()
    if not rest.startswith(ROOT):
        raise ValueError(f'"{text}" is not a JSONPath: begin with $, as in $.items[*].price')
    steps = []
    at = len(ROOT)
    while at < len(rest):
        found = _STEP.match(rest, at)
        if found is None:
            raise ValueError(f'"{text}" is not a JSONPath from "{rest[at:]}" on: use .key, ["a key"], [*] or ..key')
        try:
            steps.append((_step(found), found["dots"] == ".."))
        except json.JSONDecodeError as error:
            raise ValueError(f'"{text}" is not a JSONPath: {found["double"]} is not a JSON string') from error
        at = found.end()
    return Pattern(tuple(steps))


def steps_of(path: str) -> tuple[Step, ...] | None:
    """The steps of a spelled path; None for a path of another kind, such as a header's name."""
    try:
        return tuple(step for step, _ in parse_pattern(path).steps)
    except ValueError:
        return None


def _step(found: re.Match[str]) -> Step:
    if found["index"]:
        return int(found["index"])
    if found["double"]:
        return str(json.loads(found["double"]))
    if found["single"] is not None:
        return re.sub(r"\\(.)", r"\1", found["single"])
    return None if found["bare"] in (None, "*") else found["bare"]
