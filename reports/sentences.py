"""A finding in plain words: what changed, and in how much of which traffic."""

import re

from neo.delta import Delta, Finding
from neo.printable import printable
from neo.reports.wording import count, percent, shorten

_FAILURES = {
    "timeout": "timed out",
    "refused": "refused the connection",
    "reset": "dropped the connection",
    "dns": "could not be found in DNS",
    "tls": "failed the TLS handshake",
    "protocol": "sent a reply that is not HTTP",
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
    "wrapped": "was wrapped",
    "unwrapped": "lost its wrapper",
    "repeated": "is repeated",
}
_CALL_VERBS = {"added": "calls {} where N does not", "removed": "no longer calls {}", "repeated": "repeats the call {}"}
_FEW_PAIRS = 10


class Code(str):
    """Captured text within a sentence, which each output sets off in its own way."""


Words = list[str]


class Narrator:
    """Words for the findings of one delta."""

    def __init__(self, delta: Delta) -> None:
        self._pairs = {(route.pool, route.route): route.pairs for route in delta.routes}
        self.names_pools = len({each.pool for each in delta.routes} | {each.pool for each in delta.findings}) > 1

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
        pool = _words(" at {}", finding.pool) if self.names_pools else []
        if not routes:
            return [f" in {count(finding.pairs, 'request')}", *pool]
        if not exposure:
            share = f"{count(finding.pairs, 'request')} to"
        elif exposure == 1:
            share = "the only request to"
        elif exposure < _FEW_PAIRS:
            share = f"{'all' if finding.pairs == exposure else f'{finding.pairs} of'} {exposure} requests to"
        else:
            share = f"{percent(finding.pairs, exposure)} of{' requests to' if len(routes) > 2 else ''}"
        if len(routes) > 2:
            return [f" in {share} {len(routes):,} routes", *pool]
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
        return _words(f"N+1 {_CALL_VERBS[finding.kind]}", finding.path)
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


def _subject(finding: Finding) -> Words:
    in_request = finding.part == "request" or finding.comparator == "request"
    if finding.comparator == "header":
        return _words("Request header {}" if in_request else "Header {}", finding.path)
    if finding.path in ("", "$", "body"):
        return ["The request's body" if in_request else "The body"]
    if finding.comparator in ("html", "xml") and (match := re.fullmatch(r"(.+?) ?@([\w:.-]+)", finding.path[:500])):
        return _words("The {} of {}", match[2], match[1])
    return _words("The request's {}" if in_request else "{}", finding.path)


def _predicate(finding: Finding) -> Words:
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
