"""Tells a request that changes a build's state from one that only reads."""

import json
import re

from neo.graphql.operations import operations_of
from neo.http.heads import SAFE_METHODS

_BEFORE_JSON = re.compile(r'\A\ufeff?\s*+(?=[\[{])|; *+name="operations"\r\n(?>[^\r\n]++\r\n){0,4}\r\n')
"""The JSON is the whole body or, beside uploads, the part `operations` of a form."""


def is_mutation(body: str) -> bool:
    return "mutation" in _graphql_kinds(body)


def is_write(method: str, body: str) -> bool:
    """GraphQL posts its queries too. An operation whose kind is unclear counts as a write."""
    return method.encode() not in SAFE_METHODS and _graphql_kinds(body) != {"query"}


def _graphql_kinds(body: str) -> set[str | None]:
    if '"query"' not in body or not (start := _BEFORE_JSON.search(body)):
        return set()
    try:
        sent, _ = json.JSONDecoder().raw_decode(body, start.end())
    except (ValueError, RecursionError):
        return set()
    # The request has been made, so a hash or an id beside its document is no reason for doubt.
    batch = [
        {name: one.get(name) for name in ("query", "operationName")} if isinstance(one, dict) else None
        for one in (sent if isinstance(sent, list) else [sent])
    ]
    return {operation.kind for operation in operations_of(batch)}
