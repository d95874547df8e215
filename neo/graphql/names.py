"""Names the operations of a request for its route. Unlike `operations_of`, it also names what is unclear."""

import json
import re
from urllib.parse import parse_qsl

from neo.graphql.operations import read_operations

_MAX_SEARCHED_CHARS = 5000
_COMMENT = re.compile("#.*")
_DOCUMENT_START = re.compile(r"\s*(?:(?:query|mutation|subscription)\b[^{]{0,500})?\{\s*\w")
_FIRST_FIELD = re.compile(r"\s*(?:query|mutation|subscription)?[^{]{0,500}\{\s*(?:\w+\s*:\s*)?([A-Za-z_]\w*)", re.ASCII)


def operation_names(path: str, query: str, body: str) -> list[str]:
    """Return the name of each operation, or else of its first field. A request that is not GraphQL has none."""
    at_endpoint = "graphql" in path.lower() or path.endswith("/gql")
    if not (at_endpoint or '"query"' in body):
        return []
    try:
        sent = json.loads(body) if body else dict(parse_qsl(query))
    except (ValueError, RecursionError):
        sent = {"query": body}
    batch = sent if isinstance(sent, list) else [sent]
    return [name for one in batch if isinstance(one, dict) and (name := _name_of(one, at_endpoint))]


def _name_of(parameters: dict[str, object], at_endpoint: bool) -> str:
    document = str(parameters.get("query") or "")[:_MAX_SEARCHED_CHARS]
    without_comments = _COMMENT.sub("", document)
    if not (at_endpoint or _DOCUMENT_START.match(without_comments)):
        return ""
    if isinstance(name := parameters.get("operationName"), str) and name.isidentifier():
        return name
    if name := next((operation.name for operation in read_operations(document) if operation.name), ""):
        return name
    return field[1] if (field := _FIRST_FIELD.match(without_comments)) else ""
