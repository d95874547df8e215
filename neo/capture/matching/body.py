"""Reads a request's body for the rules. This runs in production's event loop, so it reads only small, plain bodies."""

import json
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl

from neo.graphql.operations import UNCLEAR, Operation, operations_of
from neo.http.heads import RequestHead, tokens, values
from neo.rules.table import toml_value_text

MAX_BODY_BYTES = 64 * 1024
_MAX_FORM_FIELDS = 1000
_GRAPHQL_PARAMETERS = frozenset({"query", "operationname", "extensions", "id", "documentid", "doc_id"})


class RequestBody:
    """Each property is None, or unclear, if the body is too large, compressed, or not valid in its format."""

    def __init__(self, head: RequestHead, content: bytes, query: list[tuple[str, str]]) -> None:
        self._head = head
        self._content = content
        self._query = query

    @cached_property
    def text(self) -> str | None:
        if len(self._content) > MAX_BODY_BYTES or tokens(self._head.headers, b"content-encoding"):
            return None
        try:
            return self._content.decode("utf-8-sig")
        except UnicodeDecodeError:
            return None

    def field_values(self, name: str) -> list[str | None] | None:
        """Return the values of a form's field, or of a JSON member such as `params.action`.

        In a list, each item has its own value, which is None if it lacks the member.
        """
        if self._parsed is None:
            return None
        found = _items([self._parsed])
        for step in [name] if isinstance(self._parsed, dict) and name in self._parsed else name.split("."):
            found = _items([each.get(step) if isinstance(each, dict) else None for each in found])
        texts = [toml_value_text(each) if isinstance(each, str | bool) else None for each in found]
        return texts if any(text is not None for text in texts) else []

    @cached_property
    def operations(self) -> list[Operation]:
        if self._head.method == b"GET" and not self._content:
            parameters = dict(self._query)
            return operations_of(parameters) if len(parameters) == len(self._query) else [UNCLEAR]
        # Some servers prefer a parameter in the URL to that in the body.
        if self._head.method != b"POST" or any(key.lower() in _GRAPHQL_PARAMETERS for key, _ in self._query):
            return [UNCLEAR]
        if self._media_type == b"application/graphql":
            return operations_of({"query": self.text})
        return operations_of(self._parsed if self._is_json else None)

    @cached_property
    def _media_type(self) -> bytes:
        found = values(self._head.headers, b"content-type")
        return found[0].partition(b";")[0].strip().lower() if len(found) == 1 else b""

    @property
    def _is_json(self) -> bool:
        return self._media_type.endswith((b"/json", b"+json"))

    @cached_property
    def _parsed(self) -> Any:
        if not self.text:
            return None if self.text is None else {}
        try:
            if self._is_json:
                return json.loads(self.text, object_pairs_hook=_without_repeats, parse_int=str, parse_float=str)
            if self._media_type == b"application/x-www-form-urlencoded":
                form: dict[str, list[str]] = {}
                for name, value in parse_qsl(self.text, keep_blank_values=True, max_num_fields=_MAX_FORM_FIELDS):
                    form.setdefault(name, []).append(value)
                return form
        except (ValueError, RecursionError):
            pass
        return None


def _without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(members)) < len(members):
        raise ValueError("servers differ on which of two members with one name counts")
    return unique


def _items(found: list[Any]) -> list[Any]:
    return [item for each in found for item in (each if isinstance(each, list) else [each])]
