"""A finding in plain words: what changed, and in how much of which traffic."""

import re

from neo.delta import Delta, Finding
from neo.json_path import members_of
from neo.text.formatting import count, percent, shorten
from neo.text.printable import printable

_FAILURES = {
    "timeout": "timed out",
    "refused": "refused the connection",
    "reset": "dropped the connection",
    "dns": "could not be found in DNS",
    "tls": "failed the TLS handshake",
    "protocol": "sent a reply that is not HTTP",
    "cut short": "broke off its reply",
}
_TYPES = {
    "string": "a string",
    "number": "a number",
    "boolean": "a boolean",
    "object": "an object",
    "array": "an array",
    "null": "null",
}
_VERBS = {
    "changed": "changed",
    "added": "was added",
    "removed": "is gone",
    "reordered": "changed order",
    "repeated": "is repeated",
}
_CALL_VERBS = {"added": "adds the call", "removed": "drops the call", "repeated": "repeats the call"}
_STATES = {"empty": "became empty", "encoded twice": "is encoded twice"}
_PLACES = {"query": "query parameter", "form": "form field", "cookie": "cookie", "set-cookie": "cookie"}
_NAMES = re.compile(r"[\w:.,-]+")
_FEW_PAIRS = 10
_MEMBERS_NAMED = 2


class Code(str):
    """Captured text within a sentence, which each output sets off in its own way."""


Words = list[str]


class Narrator:
    """Words for the findings of one delta."""

    def __init__(self, delta: Delta) -> None:
        self._pairs = {(route.pool, route.route): route.pairs for route in delta.routes}
        self.names_pools = len({each.pool for each in delta.routes} | {each.pool for each in delta.findings}) > 1
        self._only_entry = delta.entry_pools[0] if len(delta.entry_pools) == 1 else None

    def pairs_of(self, pool: str, route: str) -> int:
        return self._pairs.get((pool, route), 0)

    def exposure(self, finding: Finding) -> int:
        """The pairs of the finding's routes, or 0 if the delta does not say."""
        pairs = [self.pairs_of(finding.pool, route) for route in finding.routes]
        return sum(pairs) if all(pairs) and sum(pairs) >= finding.pairs else 0

    def sentence(self, finding: Finding) -> Words:
        return [*change(finding), *self.extent(finding)]

    def extent(self, finding: Finding) -> Words:
        routes, exposure = finding.routes, self.exposure(finding)
        pool = _words(" in the pool {}", finding.pool) if self.names_pools and finding.pool != self._only_entry else []
        if not routes:
            return [f" in {count(finding.pairs, 'request')}", *pool]
        if not exposure:
            share = f"{count(finding.pairs, 'request')} to"
        elif exposure == 1:
            share = "the only request to"
        elif exposure < _FEW_PAIRS:
            share = f"{'all' if finding.pairs == exposure else f'{finding.pairs} of'} {exposure} requests to"
        else:
            share = f"{percent(finding.pairs, exposure)} of"
        if len(routes) > 2:
            return [*_words(f" in {share} {{}} and {len(routes) - 1:,} other routes", routes[0]), *pool]
        return [*_words(f" in {share} {' and '.join(['{}'] * len(routes))}", *routes), *pool]


def sentence(finding: Finding, delta: Delta) -> str:
    """One printable line, such as "`$.price` became a string in 98% of `GET /items/{id}`"."""
    return plain(Narrator(delta).sentence(finding))


def plain(words: Words) -> str:
    return printable("".join(f"`{part}`" if isinstance(part, Code) else part for part in words))


def change(finding: Finding) -> Words:
    """What changed, without where."""
    if finding.comparator == "status":
        return _status_change(finding)
    if finding.comparator == "latency":
        return ["N+1 is slower"]
    if finding.comparator == "calls" and finding.kind in _CALL_VERBS:
        pool, _, call = finding.path.partition(" ")
        return _words(f"N+1 {_CALL_VERBS[finding.kind]} {{}} to {{}}", call, pool)
    if finding.kind in ("wrapped", "unwrapped"):
        return _words(f"Content moved {'into' if finding.kind == 'wrapped' else 'out of'} {{}}", finding.path)
    if "markup" in (finding.base_type, finding.new_type):
        return _markup_change(finding)
    if "members" in (finding.base_type, finding.new_type) and len(members_of(finding.path)) > 1:
        return _members_change(finding)
    return [*_subject(finding), *_predicate(finding)]


def _status_change(finding: Finding) -> Words:
    base, new = finding.base_type, finding.new_type
    if not (base and new) and finding.examples:
        base, new = str(finding.examples[0].base), str(finding.examples[0].new)
    if not (base and new):
        return ["The status changed"]
    if base.isdigit() and new.isdigit():
        return _words("Status {} became {}", base, new)
    return ["N+1 ", *_outcome(new), " where N ", *_outcome(base)]


def _outcome(status: str) -> Words:
    return _words("answered {}", status) if status.isdigit() else [_FAILURES.get(status, "failed")]


def _markup_change(finding: Finding) -> Words:
    """The comparator folds a page's many small changes into a few findings."""
    if finding.kind != "added":
        return ["Classes changed in many places"]
    return [f"{'Scripts were' if finding.path == 'script' else 'Markup was'} added in many places"]


def _members_change(finding: Finding) -> Words:
    members = members_of(finding.path)
    named = members if len(members) <= _MEMBERS_NAMED + 1 else members[:_MEMBERS_NAMED]
    slots = ["{}"] * len(named) + [f"{len(members) - len(named):,} more"] * (len(named) < len(members))
    verb = "were added" if finding.kind == "added" else "are gone"
    return _words(f"{', '.join(slots[:-1])} and {slots[-1]} {verb}", *named)


def _subject(finding: Finding) -> Words:
    path = finding.path
    whose = "The request's" if finding.part == "request" or finding.comparator == "request" else ""
    is_element = "element" in (finding.base_type, finding.new_type)
    if finding.comparator in ("html", "xml") and not is_element and not {"@", "$", "!"} & set(path):
        if finding.kind in ("added", "removed") and "string" in (finding.base_type, finding.new_type):
            return _words("Text in {}", path)
        return _words("{}", path)
    if path in ("", "$", "body") and not is_element:
        return [f"{whose or 'The'} body"]
    if finding.comparator == "request" and path in ("method", "path", "query"):
        return [f"{whose} {path}"]
    if path == "line endings":
        return [f"{whose or 'The'} line ending"]
    noun = "header " if finding.comparator == "header" else ""
    place, _, name = path.partition(":")
    if name and place in _PLACES and finding.comparator not in ("html", "xml"):
        noun, path = f"{_PLACES[place]} ", name
    owner, _, attribute = path.rpartition("@")
    if owner and (finding.comparator in ("html", "xml") or place == "set-cookie") and _NAMES.fullmatch(attribute):
        if "," in attribute:
            return _words("A set of attributes, {} of {},", attribute.replace(",", ", "), owner.strip())
        return _words(f"Attribute {{}} of {noun}{{}}", attribute, owner.strip())
    return _words(f"{whose} {noun}{{}}" if whose else f"{noun.capitalize()}{{}}", path)


def _predicate(finding: Finding) -> Words:
    if finding.new_type in _STATES:
        return [f" {_STATES[finding.new_type]}"]
    if finding.kind == "reordered" and finding.base_type == "element":
        return [" has its content in another order"]
    if finding.kind != "type_changed":
        return [f" {_VERBS.get(finding.kind, 'changed')}"]
    if finding.new_type in _TYPES:
        return [f" became {_TYPES[finding.new_type]}"]
    return _words(" became {}", finding.new_type) if finding.new_type else [" changed type"]


def _words(pattern: str, *captured: str) -> Words:
    """The pattern, with captured text in place of each `{}`."""
    first, *rest = pattern.split("{}")
    words = [first]
    for text, following in zip(captured, rest, strict=True):
        words += [Code(shorten(text, 140)), following]
    return [part for part in words if part]
