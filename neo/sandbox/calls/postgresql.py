"""Describes a PostgreSQL call. Its values are a list of rows such as `{"set": {table: {column: value}}, "where": ...}`.

The table's name is part of the path, so that masking hides every column of a table of addresses or sessions.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import islice
from typing import Any

from neo.sandbox.calls.statement import Slot, Statement, parse_statement
from neo.sandbox.calls.values import SECRET, TIMESTAMP, Described, hidden, readable
from neo.sandbox.envelope import Call

_MAX_ROWS = 200
_UNDEFINED = {"42703": "column", "42P01": "table"}
_NAME_IN_MESSAGE = re.compile(r'(?:column|relation) "?(?:\w+"?\."?)?(\w+)')


def describe_query(call: Call, today: date) -> Described:
    sql = str(call.ask["sql"])
    statement = parse_statement(sql)
    many = _parameter_lists(call)
    if statement.sources is None:
        return Described(statement.operation, [{"where": {"": hidden((sql, many))}}])
    yesterday = (today - timedelta(days=1)).isoformat()
    rows = [row for parameters in many for row in _rows(statement, parameters)]
    values = [_nested(row, yesterday) for row in rows[:_MAX_ROWS] if row]
    if rest := rows[_MAX_ROWS:]:
        values.append({"where": {"": {"more_rows": len(rest), **hidden(rest)}}})
    return Described(statement.operation, values)


def written_texts(call: Call) -> Iterator[tuple[str, str, str]]:
    """Yields the table, the column and the text of each value that the statement sets, as far as it is stored."""
    statement = parse_statement(str(call.ask["sql"]))
    if statement.sources is None:
        return
    rows = (row for parameters in _parameter_lists(call) for row in _rows(statement, parameters))
    for row in islice(rows, _MAX_ROWS):
        for slot, value in row:
            if slot.section == "set" and isinstance(text := readable(value), str):
                yield slot.table, slot.column, text


def _parameter_lists(call: Call) -> Sequence[Sequence[object]]:
    return call.ask.get("many") or [call.ask.get("params") or []]


def undefined_name(call: Call) -> str | None:
    """Names the column or table that the call failed for. Only a word of the statement's own text is ever returned."""
    error = call.error or {}
    kind = _UNDEFINED.get(str(error.get("sqlstate")))
    if kind is None:
        return None
    found = _NAME_IN_MESSAGE.search(str(error.get("message")))
    operation, slots, _ = parse_statement(str(call.ask["sql"]))
    words = {operation.table, *re.findall(r"\w+", " ".join(operation.clauses.values())), *(one.column for one in slots)}
    return f"{kind} {found[1]}" if found and found[1] in words else f"a {kind}"


def _rows(statement: Statement, parameters: Sequence[object]) -> list[list[tuple[Slot, object]]]:
    sources = statement.sources or ()
    if any(isinstance(source, int) and source >= len(parameters) for source in sources):
        return []  # The statement was only prepared.
    values = [source if isinstance(source, str) else parameters[source] for source in sources]
    rows: defaultdict[int, list[tuple[Slot, object]]] = defaultdict(list)
    shared: list[tuple[Slot, object]] = []
    for slot in statement.slots:
        value = values[slot.value] if type(slot.value) is int else slot.value
        if slot.is_array:
            for row, item in enumerate(_array_items(str(value))):
                rows[row].append((slot, item))
        else:
            (shared if slot.row is None else rows[slot.row]).append((slot, value))
    return [cells + shared for cells in rows.values()] or [shared]


def _array_items(text: str) -> list[object]:
    """Splits an array as PostgreSQL writes it: `{1,"two words",NULL}`."""
    try:
        items = next(csv.reader([text[1:-1]], escapechar="\\", doublequote=False))
    except csv.Error:
        return [text]
    return [None if item == "NULL" else item for item in items]


def _nested(row: list[tuple[Slot, object]], yesterday: str) -> dict[str, Any]:
    cells: defaultdict[tuple[str, str, str], list[object]] = defaultdict(list)
    for (section, table, column, *_), value in row:
        if isinstance(value, str) and TIMESTAMP.fullmatch(value) and value >= yesterday:
            # Such a time comes from the clock. It stands outside its table, since tokens cannot be nearly equal.
            table = ""
        elif "session" in column and value is not None:
            value = {SECRET: readable(value)}  # Django's session_data is packed, so masking cannot look into it.
        cells[section, table, column].append(value if isinstance(value, bool | dict) else readable(value))
    nested: dict[str, Any] = {}
    for (section, table, column), found in cells.items():
        nested.setdefault(section, {}).setdefault(table, {})[column] = found[0] if len(found) == 1 else found
    return nested
