"""Finds the steps in a path that arrives only as text: from a plugin, or in a delta that has no places.

This is the only code that parses a path. What it does not recognise becomes a step of kind `other`.
"""

import re

from neo import json_path
from neo.place import Place, Step, StepKind, innermost_name

_WHOLE_PATHS: dict[str, StepKind] = {"body": "body", "line endings": "line_endings"}
_WHOLE_PATHS_BY_COMPARATOR: dict[tuple[str, str], StepKind] = {
    ("status", "status"): "status",
    ("latency", "latency"): "latency",
    ("request", "method"): "method",
    ("request", "path"): "url_path",
    ("request", "query"): "query",
    ("html", "!doctype"): "doctype",
}
_FIELD_PREFIXES: dict[str, tuple[Step, StepKind]] = {
    "query": (Step("query"), "field"),
    "form": (Step("form"), "field"),
    "cookie": (Step("header", "cookie"), "cookie"),
    "set-cookie": (Step("header", "set-cookie"), "cookie"),
}
_JSON_START = re.compile(r"(?:^| )\$(?=[.\[]|$)")
_ATTRIBUTE_NAMES = re.compile(r"[\w:.,-]+")
_HEADER_NAME = re.compile(r"[\w-]+")
_SIMPLE_SELECTOR = re.compile(r'(> )?((?:"[^"]*"|[^ ])+)')
_HTML_TAG = re.compile(r"[^#.\[]*")


def place_from_path(comparator: str, path: str, location: str = "") -> Place:
    steps = _parse(comparator, path)
    return Place(steps, _parse(comparator, location), innermost_name(steps))


def _parse(comparator: str, path: str) -> tuple[Step, ...]:
    if comparator == "calls":
        pool, _, call = path.partition(" ")
        return (Step("pool", pool), Step("call", call)) if path else ()
    path, keys = json_path.split_keys(path)
    members = [Step("members", names=keys)] if keys else []
    if (start := _JSON_START.search(path)) and (inner := _parse_json(path[start.end() - 1 :])):
        return (*_parse_outer(comparator, path[: start.start()], holds_json=True), *inner, *members)
    return (*_parse_outer(comparator, path, holds_json=False), *members)


def _parse_json(path: str) -> list[Step]:
    """Return no steps for text that is not a JSONPath, such as one that was truncated."""
    try:
        return [Step("json"), *(_json_step(key, text) for key, text in json_path.split_pattern(path))]
    except ValueError:
        return []


def _json_step(key: json_path.Key, text: str) -> Step:
    if isinstance(key, str):
        return Step("member", key)
    if key is None:
        return Step("any_key" if text.endswith("*") else "item")
    return Step("item", str(key))


def _parse_outer(comparator: str, path: str, *, holds_json: bool) -> list[Step]:
    """Parse a path that is not JSON, or the part of a path before its JSON."""
    if not path:
        return []
    if kind := _WHOLE_PATHS_BY_COMPARATOR.get((comparator, path)):
        return [Step(kind)]
    if comparator in ("html", "xml"):
        owner, attribute = _split_attribute(path)
        steps = _parse_selector(comparator, owner)
        if holds_json and not attribute and len(steps) > 1 and steps[-2].tag in ("script", "style"):
            steps[-1] = Step("variable", steps[-1].name)
        return steps + attribute
    if kind := _WHOLE_PATHS.get(path):
        return [Step(kind)]
    prefix, _, name = path.partition(":")
    if name and prefix in _FIELD_PREFIXES:
        outer, kind = _FIELD_PREFIXES[prefix]
        owner, attribute = _split_attribute(name)
        if prefix == "set-cookie" and owner and attribute:
            return [outer, Step(kind, owner), Step("cookie_attribute", name.rpartition("@")[2])]
        return [outer, Step(kind, name)]
    if comparator == "header" or (comparator == "request" and _HEADER_NAME.fullmatch(path)):
        return [Step("header", path)]
    owner, attribute = _split_attribute(path)
    return [Step("other", owner), *attribute]


def _split_attribute(path: str) -> tuple[str, list[Step]]:
    owner, at_sign, names = path.rpartition("@")
    if not at_sign or not _ATTRIBUTE_NAMES.fullmatch(names):
        return path, []
    return owner, [Step("attributes", names=tuple(names.split(","))) if "," in names else Step("attribute", names)]


def _parse_selector(comparator: str, selector: str) -> list[Step]:
    if not selector or {"@", "$", "!"} & set(selector):
        return [Step("other", selector)]
    steps = []
    for combinator, name in _SIMPLE_SELECTOR.findall(selector):
        tag = _HTML_TAG.findall(name)[0] if comparator == "html" else name
        steps.append(Step("child_element" if combinator else "element", name, tag))
    return steps
