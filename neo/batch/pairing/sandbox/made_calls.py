"""Reads one side's calls back from their records."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from neo.http.urls import split_url
from neo.mask_token import tokens_to_placeholders
from neo.record import CallFacts, Operation, Record
from neo.routes import concrete_route, route_template
from neo.sandbox.calls.values import SECRET, SHARED_POOLS

_TRANSACTION_VERBS = ("BEGIN", "START", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE", "MULTI", "EXEC")

Cells = dict[tuple[str, str], Any]
"""The values of one row, by section (`set` or `where`) and column."""


@dataclass(eq=False)
class MadeCall:
    record: Record
    facts: CallFacts
    operation: Operation
    values: list[dict[str, Any]] | None
    """The rows of a query or a Redis command. Any other call is the request of its record."""
    ending: str = ""
    """What ended the transaction of a write: `COMMIT`, `ROLLBACK` or nothing."""
    twin: int | None = None
    """The index of N's call, on both of two calls that are known to be the same."""

    @property
    def pool(self) -> str:
        return self.record.pool

    @cached_property
    def name(self) -> str:
        """What the call does, without values: `UPDATE address`, `SET cart:*` or `POST /v1/charges`."""
        verb, table = self.operation.verb, self.operation.table
        if self.values and "keys" in self.values[0]:
            table = tokens_to_placeholders(str(self.values[0]["keys"]))
        elif split_url(self.record.request.url).origin:
            return str(route_template(concrete_route(self.record.request)))
        return f"{verb} {table}".strip()

    @cached_property
    def rows(self) -> list[Cells]:
        return [_cells(row) for row in self.values or ()] or [{}]

    @property
    def is_bookkeeping(self) -> bool:
        """Transactions are judged by what becomes of their writes."""
        return self.values is not None and self.operation.verb.startswith(_TRANSACTION_VERBS)

    @property
    def is_lock(self) -> bool:
        return "lock" in self.operation.clauses or "advisory" in self.operation.table.lower()


def is_call_record(record: Record) -> bool:
    return bool(record.sandbox and record.sandbox.calls)


def read_calls(records: Iterable[Record]) -> list[MadeCall]:
    """Returns the calls in the order in which they were made. Raises ValueError if their values were withheld."""
    calls = sorted((call for record in records for call in _calls_of(record)), key=lambda call: call.facts.index)
    _set_endings([call for call in calls if call.pool == "postgresql"])
    return calls


def _calls_of(record: Record) -> Iterator[MadeCall]:
    assert record.sandbox
    all_facts, operations = record.sandbox.calls, record.sandbox.operations
    is_shared = record.pool in SHARED_POOLS and not split_url(record.request.url).origin
    values = json.loads(record.request.body or "") if is_shared else [None]
    for facts, own in zip(all_facts, values, strict=True):
        yield MadeCall(record, facts, operations[facts.operation], own)


def _cells(row: dict[str, Any]) -> Cells:
    cells: Cells = {}
    for section in ("set", "where"):
        for table, columns in row.get(section, {}).items():
            for column, value in columns.items():
                name = "a value" if column == SECRET else column
                is_wrapped = isinstance(value, dict) and value.keys() == {SECRET}
                cells[section, f"{table}.{name}" if (section, name) in cells else name] = (
                    value[SECRET] if is_wrapped else value
                )
    return cells


def _set_endings(queries: Sequence[MadeCall]) -> None:
    """Agents do not report where a savepoint was set, so a rollback to it is taken to undo the last write."""
    open_writes: list[MadeCall] = []
    for call in queries:
        verb = call.operation.verb
        if verb.startswith(("COMMIT", "ROLLBACK")):
            start = -1 if verb == "ROLLBACK TO SAVEPOINT" else 0
            for write in open_writes[start:]:
                write.ending = verb.partition(" ")[0]
            del open_writes[start:]
        elif call.facts.is_write and not call.is_bookkeeping:
            open_writes.append(call)
