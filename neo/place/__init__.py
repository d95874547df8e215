"""A place: where in an exchange a difference is, as steps through nested formats.

A difference's `path` and `location` are these steps written as text. Fingerprints hash the path, so the text of a step
never changes. Code that needs to know something about a place reads its steps, and never parses that text.
"""

from collections.abc import Iterable, Sequence
from itertools import dropwhile, takewhile
from typing import TYPE_CHECKING, Literal

import msgspec

from neo import json_path

if TYPE_CHECKING:
    StepKind = Literal[
        "status", "latency", "pool", "call", "method", "url_path", "query", "form", "field",
        "header", "cookie", "cookie_attribute", "body", "line", "line_endings",
        "doctype", "element", "child_element", "attribute", "attributes", "variable",
        "json", "member", "members", "any_key", "item", "markup", "events", "rsc", "react_element",
        "clause", "condition", "truncated", "other",
    ]  # fmt: skip
else:
    StepKind = str  # A delta from a later release may have more kinds, and must still open.

ROW_TAGS = frozenset({"tr", "li", "option", "article"})
"""The elements that are the items of a list."""

_TEXT_OF_KIND: dict[StepKind, str] = {
    "status": "status",
    "latency": "latency",
    "method": "method",
    "url_path": "path",
    "query": "query",
    "form": "form",
    "body": "body",
    "line_endings": "line endings",
    "doctype": "!doctype",
    "events": "events",
    "rsc": "rsc",
    "json": json_path.ROOT,
    "any_key": json_path.ANY_KEY,
}
_SEPARATOR_BEFORE: dict[StepKind, str] = {
    "field": ":",
    "cookie": ":",
    "cookie_attribute": "@",
    "attribute": "@",
    "attributes": "@",
    "child_element": " > ",
    "member": "",
    "members": "",
    "any_key": "",
    "item": "",
    "truncated": "",
}
"""All other steps follow a space."""
_ELEMENT_KINDS = ("element", "child_element")
_KEY_KINDS = ("member", "members", "any_key", "item")
_OPENING_KINDS = ("json", "query", "form", "variable", "markup", "events", "rsc")
"""Unless it is the first, each of these steps leads into a format that is nested in the value before it."""
_LABEL_KINDS = ("header", "cookie", "field", "variable", "member")


class Step(msgspec.Struct, frozen=True, order=True, omit_defaults=True, gc=False):
    """One step towards a place. docs/formats.md lists the kinds."""

    kind: StepKind
    name: str = ""
    """A name, an element's selector, or an index or line number. An `item` without a name is any item."""
    tag: str = ""
    """The tag of an element."""
    names: tuple[str, ...] = ()
    """The names in a `members` or `attributes` step."""


class Place(msgspec.Struct, frozen=True, omit_defaults=True):
    steps: tuple[Step, ...] = ()
    """The steps without values and positions, so that one cause has the same steps in every pair."""
    exact_steps: tuple[Step, ...] = ()
    """The steps in one pair, with keys and positions. Empty if there is no more to say than `steps`."""
    label: str = ""
    """What a person calls the place, such as a column's header. It is never part of a fingerprint."""

    @property
    def path(self) -> str:
        return format_steps(self.steps)

    @property
    def location(self) -> str:
        return format_steps(self.exact_steps)

    @property
    def kinds(self) -> tuple[StepKind, ...]:
        return tuple([step.kind for step in self.steps])

    @property
    def header(self) -> str:
        """The lower-case name of the header that the place is in, or an empty text."""
        return self.steps[0].name.lower() if self.steps and self.steps[0].kind == "header" else ""

    @property
    def elements(self) -> tuple[Step, ...]:
        return element_steps(self.steps)

    @property
    def is_element(self) -> bool:
        """Whether the place is an element itself, and not an attribute or JSON in it."""
        return bool(self.steps) and self.steps[-1].kind in _ELEMENT_KINDS

    @property
    def attributes(self) -> tuple[str, ...]:
        """The names of the attributes, if the place is one or more attributes of an element."""
        if not self.steps or (last := self.steps[-1]).kind not in ("attribute", "attributes"):
            return ()
        return last.names or (last.name,)

    @property
    def member_paths(self) -> list[str]:
        """The path of each member, if the place is several members of a JSON object."""
        if self.kinds[-1:] != ("members",):
            return []
        return [format_steps((*self.steps[:-1], Step("member", name))) for name in self.steps[-1].names]

    def has_path(self, path: str) -> bool:
        """Return whether this is the path of the place, or of a value that it is nested in. Case does not matter."""
        return path.lower() == self.path.lower() or _has_path(self.steps, path)

    def is_named_by(self, pattern: json_path.Pattern) -> bool:
        """Return whether a JSONPath names this place, or a string that it is nested in.

        The pattern starts at the outermost JSON, which may be embedded in another format.
        """
        return any(
            _matches(pattern, tuple(dropwhile(lambda step: step.kind != "json", steps)), or_ancestor=False)
            for steps in (self.steps, self.exact_steps)
        )

    def is_covered_by(self, pattern: json_path.Pattern) -> bool:
        """Return whether a JSONPath names this place or one that holds it. The JSON must be the body itself."""
        return any(_matches(pattern, steps, or_ancestor=True) for steps in (self.steps, self.exact_steps))

    def merged(self, other: "Place") -> "Place":
        """Merge two places that have the same path, in any order. The label stays only if both have it."""
        return Place(min(self.steps, other.steps), label=self.label if self.label == other.label else "")


def format_steps(steps: Iterable[Step]) -> str:
    pieces: list[str] = []
    for step in steps:
        pieces += _SEPARATOR_BEFORE.get(step.kind, " ") if pieces else "", _format_step(step)
    return "".join(pieces)


def element_steps(steps: Iterable[Step]) -> tuple[Step, ...]:
    """Return the steps that, when formatted, are a CSS selector in the body. Markup in a string has none."""
    in_body = takewhile(lambda step: step.kind != "markup", steps)
    return tuple(step for step in in_body if step.kind in _ELEMENT_KINDS)


def innermost_name(steps: Sequence[Step]) -> str:
    """Return the name of the last header, cookie, field, variable or member, which serves as a label.

    An element in a string has a label of its own, so the search ends at nested markup.
    """
    for step in reversed(steps):
        if step.kind in _LABEL_KINDS:
            return step.name
        if step.kind == "markup":
            break
    return ""


def _format_step(step: Step) -> str:
    match step.kind:
        case "member":
            return json_path.format_key(step.name)
        case "members":
            return json_path.format_keys(step.names)
        case "item":
            return f"[{step.name or '*'}]"
        case "attributes":
            return ",".join(step.names)
        case "condition":
            return f"where {step.name}"
        case "line":
            return f"line {step.name}"
    return _TEXT_OF_KIND.get(step.kind, step.name)


def _has_path(steps: Sequence[Step], path: str) -> bool:
    ends = [at for at, step in enumerate(steps) if at and step.kind in _OPENING_KINDS]
    return any(format_steps(steps[:end]).lower() == path.lower() for end in (*ends, len(steps)))


def _matches(pattern: json_path.Pattern, steps: Sequence[Step], *, or_ancestor: bool) -> bool:
    """Match steps that begin with a JSON root. The pattern's inner path must match the steps after the JSON."""
    if not steps or steps[0].kind != "json":
        return False
    keys = list(takewhile(lambda step: step.kind in _KEY_KINDS, steps[1:]))
    rest = steps[1 + len(keys) :]
    if rest and rest[0].kind == "truncated":
        keys.append(rest[0])
    if not all(map(pattern.covers if or_ancestor and not pattern.inner else pattern.matches, _json_targets(keys))):
        return False
    if pattern.inner.startswith(json_path.ROOT):
        return _matches(json_path.parse_pattern(pattern.inner), rest, or_ancestor=or_ancestor)
    return not pattern.inner or _has_path(rest, pattern.inner)


def _json_targets(steps: Sequence[Step]) -> list[list[json_path.Key]]:
    """Return the keys and indexes that lead to each JSON value at a place. Only `members` has more than one value."""
    keys: list[json_path.Key] = []
    for step in steps:
        if step.kind == "members":
            return [[*keys, name] for name in step.names]
        if step.kind == "member":
            keys.append(step.name)
        else:
            keys.append(int(step.name) if step.kind == "item" and step.name.isdecimal() else None)
    return [keys]
