"""Finds the operations that a GraphQL request would run. It reads only the top level of a document.

A mutation that is taken for a query would run twice. So whatever two servers could read differently is unclear: an id
in place of the document, a parameter that comes twice, a member or a syntax that the specification does not have.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_MARKS = 4000
"""The brackets, strings and comments that are read of one request."""
_MAX_BATCH = 100
_MEMBERS = frozenset({"query", "operationName", "variables", "extensions"})
_MARK = re.compile(
    r'[{}()\[\]]|#[^\r\n]*+|"""(?>(?:[^"\\]++|\\"""|\\|"(?!""))*)"""|"(?!"")(?>(?:[^"\\\r\n]++|\\.)*)"|"'
)
_HEADING = re.compile(
    r"[\s,]*+(?>(?>(query|mutation|subscription)\b[\s,]*+(\w++)?|(fragment)[\s,]++\w++[\s,]++on[\s,]++\w++)"
    r"(?>(?:[\s,]*+@[\s,]*+\w++)*))?[\s,]*+",
    re.ASCII,
)
_CLOSING = {"{": "}", "(": ")", "[": "]"}


class Operation(NamedTuple):
    kind: str | None = None
    """`query`, `mutation` or `subscription`, or None if that is unclear."""
    name: str | None = None
    """It is empty if the operation has no name, and None if that is unclear."""


UNCLEAR = Operation()


def operations_of(sent: object) -> list[Operation]:
    """`sent` is the request's parameters, or a batch of them. The list is never empty."""
    batch = sent if isinstance(sent, list) else [sent]
    if not 0 < len(batch) <= _MAX_BATCH:
        return [UNCLEAR]
    return [_chosen_operation(parameters, MAX_MARKS // len(batch)) for parameters in batch]


def _chosen_operation(parameters: object, max_marks: int) -> Operation:
    if not isinstance(parameters, dict) or not isinstance(name := parameters.get("operationName") or "", str):
        return UNCLEAR
    document, extensions = parameters.get("query"), parameters.get("extensions")
    # In a URL, the extensions are still JSON text.
    is_persisted = isinstance(extensions, dict | str) and "persistedQuery" in extensions
    if is_persisted or not isinstance(document, str) or not parameters.keys() <= _MEMBERS:
        return Operation(None, name or None)
    if "\u2028" in document or "\u2029" in document:  # Only some servers end a comment there.
        return UNCLEAR
    operations = list(read_operations(document, max_marks))
    chosen = [operation for operation in operations if name in ("", operation.name)]
    return chosen[0] if len(chosen) == 1 and UNCLEAR not in operations else UNCLEAR


def read_operations(document: str, max_marks: int = MAX_MARKS) -> Iterator[Operation]:
    """Yield the operations of a document. If it turns out to be broken or too long, the last one is `UNCLEAR`."""
    heading, end = "", 0
    unclosed: list[str] = []
    for number, found in enumerate(_MARK.finditer(document)):
        mark = found[0]
        if not unclosed:
            heading += document[end : found.start()] + " "
        end = found.end()
        if number == max_marks or mark == '"':
            break
        if mark in _CLOSING:
            if mark == "{" and not unclosed:
                if not (definition := _HEADING.fullmatch(heading)):
                    break
                if not definition[3]:  # A fragment is no operation.
                    yield Operation(definition[1] or "query", definition[2] or "")
                heading = ""
            unclosed.append(_CLOSING[mark])
        elif mark[0] not in '#"' and not (unclosed and unclosed.pop() == mark):
            break
    else:
        if not (unclosed or (heading + document[end:]).strip(" \t\r\n,")):
            return
    yield UNCLEAR
