"""Tests the conditions of one `include` or `exclude` rule."""

import posixpath
from collections.abc import Sequence
from functools import cached_property
from urllib.parse import unquote, unquote_plus

from neo.capture.matching.body import RequestBody
from neo.http.heads import RequestHead, values
from neo.http.urls import split_url
from neo.record import header_text
from neo.rules.mirror import Filter
from neo.rules.table import toml_value_text


class DecodedRequest:
    """The request as an application would route it, so that `/%61dmin` and `//admin` do not slip past `/admin`."""

    def __init__(self, head: RequestHead) -> None:
        self._head = head
        _, path, self.raw_query = split_url(header_text(head.path))
        self.path = unquote(path)

    @cached_property
    def query(self) -> list[tuple[str, str]]:
        pairs = (item.partition("=") for item in self.raw_query.split("&") if item)
        return [(unquote_plus(key), unquote_plus(value)) for key, _, value in pairs]

    @cached_property
    def _path_forms(self) -> set[str]:
        normalised = posixpath.normpath("/" + self.path.lstrip("/"))
        return {self.path, normalised.rstrip("/") + "/" * self.path.endswith("/")}

    def head_matches(self, rule: Filter) -> bool:
        return (
            (not rule.method or self._head.method.decode() in [method.strip().upper() for method in rule.method])
            and (
                not rule.path
                or any(_matches_wildcard(unquote(pattern), path) for pattern in rule.path for path in self._path_forms)
            )
            and all(self._has_parameter(key, toml_value_text(pattern)) for key, pattern in rule.query.items())
            and all(self._has_header(name, toml_value_text(pattern)) for name, pattern in rule.header.items())
        )

    def _has_parameter(self, wanted: str, pattern: str) -> bool:
        return any(key == wanted and _matches_wildcard(pattern, value) for key, value in self.query)

    def _has_header(self, name: str, pattern: str) -> bool:
        found = values(self._head.headers, name.strip().lower().encode())
        return any(_matches_wildcard(pattern.lower(), header_text(value).lower()) for value in found)


def body_matches(rule: Filter, body: RequestBody, *, if_unclear: bool) -> bool:
    """What cannot be read counts as `if_unclear`, and so does a batch of which only a part matches."""
    combine = any if if_unclear else all

    def holds(patterns: Sequence[str], texts: Sequence[str | None] | None) -> bool:
        if not patterns:
            return True
        if not texts:
            return if_unclear and texts is None
        return combine(
            if_unclear if text is None else any(_matches_wildcard(pattern, text) for pattern in patterns)
            for text in texts
        )

    operations = body.operations if rule.graphql or rule.operation else []
    return (
        holds(rule.operation_kinds, [operation.kind for operation in operations])
        and holds(rule.operation, [operation.name for operation in operations])
        and holds(rule.body, [body.text])
        and all(holds([toml_value_text(value)], body.field_values(name)) for name, value in rule.fields.items())
    )


def _matches_wildcard(pattern: str, text: str) -> bool:
    if "*" not in pattern:
        return pattern == text
    first, *middle, last = pattern.split("*")
    at, end = len(first), len(text) - len(last)
    if at > end or not (text.startswith(first) and text.endswith(last)):
        return False
    for part in middle:
        if (found := text.find(part, at, end)) < 0:
            return False
        at = found + len(part)
    return True
