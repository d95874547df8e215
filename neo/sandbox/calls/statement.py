"""Parses a statement: what it does, and which column each of its values belongs to."""

import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from neo.record import Operation
from neo.sandbox.calls.sql_template import template_of
from neo.sandbox.calls.values import SECRET, to_bytes

_MAX_PARSED_LENGTH = 100_000
_MAX_CACHED_LENGTH = 10_000
_MAX_CLAUSE_LENGTH = 4000
_CURSOR = re.compile(r"DECLARE .*? CURSOR .*?FOR (?=\(|SELECT|WITH)", re.IGNORECASE)
_PARSED_VERBS = ("SELECT", "INSERT", "UPDATE", "DELETE", "WITH", "(")
_VERB = re.compile(r"\s*(select|insert|update|delete|merge|with|copy|call|do)\b", re.IGNORECASE)
_VALUE_LIST = re.compile(r"\?(?>, \?)+")
_CLAUSE_NAMES = {
    "with_": "WITH", "expressions": "columns", "from_": "FROM", "joins": "JOIN", "group": "GROUP BY",
    "order": "ORDER BY", "locks": "lock", "conflict": "ON CONFLICT", "this": "SELECT", "expression": "SELECT",
}  # fmt: skip

logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # Its warnings quote the statement.


class Slot(NamedTuple):
    """The place of one value."""

    section: str
    """`set` for what is written, and `where` for all else."""
    table: str
    column: str
    value: int | bool | None
    """The number of a value of the template, or a keyword's own value."""
    row: int | None = None
    """The row of a VALUES list. Any other value belongs to every row."""
    is_array: bool = False
    """The value holds an item for each row, as under UNNEST."""


class Statement(NamedTuple):
    operation: Operation
    slots: tuple[Slot, ...] = ()
    sources: tuple[int | str, ...] | None = None
    """As in `Template`. None if the statement could not be read at all."""


def parse_statement(sql: str) -> Statement:
    return _parse_cached(sql) if len(sql) <= _MAX_CACHED_LENGTH else _parse(sql)


def _parse(sql: str) -> Statement:
    verb = _VERB.match(sql)
    unread = Statement(Operation(verb[1].upper() if verb else "SQL"))
    if len(sql) > _MAX_PARSED_LENGTH:
        return unread
    try:
        words, sources = template_of(to_bytes(sql).decode())
    except (SqlglotError, ValueError):
        return unread
    if not words:
        return unread
    text = " ".join(words)
    parse = _parse_template if len(text) <= _MAX_CACHED_LENGTH else _parse_template.__wrapped__
    return parse(text, len(sources))._replace(sources=sources)


_parse_cached = lru_cache(maxsize=1024)(_parse)


@lru_cache(maxsize=1024)
def _parse_template(text: str, values: int) -> Statement:
    if cursor := _CURSOR.match(text):
        text = text[cursor.end() :]
    verb, _, rest = text.partition(" ")
    verb = verb.upper()
    if verb in _PARSED_VERBS:
        try:
            return _describe(sqlglot.parse_one(text, dialect="postgres"))
        except Exception:
            pass  # On odd SQL, sqlglot raises errors of any type. The statement is then known by its words alone.
    if verb == "ROLLBACK" and re.search(r"(?i)\bTO\b", rest):
        verb = "ROLLBACK TO SAVEPOINT"
    if verb.startswith(("COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE")):
        return Statement(Operation(verb))
    clauses = {"text": re.sub(r"\$\d+", "?", rest)[:_MAX_CLAUSE_LENGTH]} if rest else {}
    slots = tuple(Slot("where", "", SECRET, number) for number in range(values))
    return Statement(Operation(verb if verb.isascii() and verb[0].isalpha() else "SQL", "", clauses), slots)


def _describe(tree: exp.Expr) -> Statement:
    if not isinstance(tree, exp.Query | exp.Insert | exp.Update | exp.Delete):
        raise ValueError("this is not one statement")
    is_query = isinstance(tree, exp.Query)
    first = (tree.args.get("from_") or tree if is_query else tree.this).find(exp.Table)
    table = first.name if first else ""
    tables = {found.alias_or_name: found.name for found in tree.find_all(exp.Table)}
    written = dict(_written_cells(tree, table))
    slots = tuple(slot for slot in _slots(tree, table, tables, written) if slot.column)
    if not table and is_query and (function := tree.find(exp.Anonymous)):
        table = f"{function.name}()"
    return Statement(Operation("SELECT" if is_query else tree.key.upper(), table, _clauses(tree, table)), slots)


def _written_cells(tree: exp.Expr, table: str) -> Iterator[tuple[int, Slot]]:
    """Yields the `id` of each expression that is written to a column, with a slot that lacks only its value."""
    for node in tree.find_all(exp.Update, exp.OnConflict):
        section = "set" if isinstance(node, exp.Update) else "where"
        target = node.this.name if isinstance(node, exp.Update) and node.this else table
        for assignment in node.expressions:
            if isinstance(assignment, exp.EQ) and isinstance(assignment.this, exp.Column):
                yield id(assignment.expression), Slot(section, target, assignment.this.name, None)
    for insert in tree.find_all(exp.Insert):
        if not isinstance(insert.this, exp.Schema) or insert.expression is None:
            continue
        target, columns = insert.this.this.name, [column.name for column in insert.this.expressions]
        for row, cells, is_array in _inserted_rows(insert.expression):
            if len(cells) >= len(columns):
                for column, cell in zip_longest(columns, cells, fillvalue=""):
                    yield id(cell), Slot("set", target, str(column), None, row, is_array)


def _inserted_rows(source: exp.Expr) -> list[tuple[int | None, list[exp.Expr], bool]]:
    """Django selects its rows from UNNEST, and SQLAlchemy from VALUES with a counter as the last column."""
    inner = source.args.get("from_") if isinstance(source, exp.Select) else None
    if inner is not None:
        rows = inner.this.unnest()
        aliases = rows.alias_column_names or inner.this.alias_column_names
        selected = [column.name for column in source.find_all(exp.Column, bfs=False)][: len(source.expressions)]
        if isinstance(rows, exp.Values | exp.Unnest) and (source.is_star or selected == aliases[: len(selected)]):
            source = rows
    if isinstance(source, exp.Values):
        return [(row, cells.expressions, False) for row, cells in enumerate(source.expressions)]
    return [] if source.is_star else [(None, source.expressions, isinstance(source, exp.Unnest))]


def _slots(tree: exp.Expr, table: str, tables: dict[str, str], written: dict[int, Slot]) -> Iterator[Slot]:
    for node in tree.find_all(exp.Parameter, exp.Null, exp.Boolean, bfs=False):
        if isinstance(node, exp.Parameter):
            yield _slot_of(node, table, tables, written)._replace(value=int(node.name))
        elif isinstance(node, exp.Null | exp.Boolean):
            cell = node.parent if isinstance(node.parent, exp.Cast) else node
            if slot := written.get(id(cell)):
                yield slot._replace(value=node.this if isinstance(node, exp.Boolean) else None)


def _slot_of(value: exp.Expr, table: str, tables: dict[str, str], written: dict[int, Slot]) -> Slot:
    """Climbs from a value to the column that it is written to or compared with."""
    node: exp.Expr | None = value
    while node is not None:
        if slot := written.get(id(node)):
            return slot
        if isinstance(node, exp.Limit | exp.Offset):
            return Slot("where", "", node.key, None)
        if isinstance(node, exp.Predicate) and not isinstance(node, exp.Any | exp.All):
            columns = {(column.table, column.name) for column in node.find_all(exp.Column)}
            # A part of a JSON column may be anything, whatever the column is called.
            if len(columns) != 1 or node.find(exp.JSONExtract, exp.JSONExtractScalar, exp.JSONBExtractScalar):
                break
            alias, name = columns.pop()
            return Slot("where", tables.get(alias, table), name, None)
        node = None if isinstance(node, exp.Query) else node.parent
    return Slot("where", "", SECRET, None)


def _clauses(tree: exp.Expr, table: str) -> dict[str, str]:
    """Changes the tree. A column that is set to a plain value has no clause, since its slot says all."""
    for node in list(tree.walk()):
        if isinstance(node, exp.Identifier):
            node.set("quoted", False)
        elif isinstance(node, exp.Column) and node.table == table:
            node.set("table", None)
            node.set("db", None)
        elif isinstance(node, exp.Parameter):
            outer: exp.Expr = node
            while isinstance(outer.parent, exp.Cast | exp.Paren):
                outer = outer.parent
            outer.replace(exp.var("?"))
    parts = {key: part for key, part in tree.args.items() if part}
    clauses = {}
    if not isinstance(tree, exp.Query):
        target = parts.pop("this")
        assigned = [(one.this, one.expression) for one in parts.pop("expressions", ())]
        if isinstance(target, exp.Schema) and (rows := _inserted_rows(tree.expression)):
            if not tree.expression.find(exp.Table):
                del parts["expression"]
            if len(rows[0][1]) >= len(target.expressions):
                assigned = list(zip(target.expressions, rows[0][1], strict=False))
        for column, cell in assigned:
            if column is not None and cell is not None and not _is_plain(cell):
                clauses[f"SET {_text(column)}"] = _text(cell)
    for key, part in parts.items():
        name = _CLAUSE_NAMES.get(key, key.upper())
        nodes = part if isinstance(part, list) else [part]
        separator = " " if key == "joins" else ", "
        text = separator.join(_text(node) if isinstance(node, exp.Expr) else str(node) for node in nodes)
        text = text.removeprefix(name).strip()[:_MAX_CLAUSE_LENGTH]
        if (name, text) != ("FROM", table):
            clauses[name] = f"{clauses[name]} {tree.key.upper()} {text}" if name in clauses else text
    return clauses


def _is_plain(cell: exp.Expr) -> bool:
    cell = cell.this if isinstance(cell, exp.Cast) else cell
    return isinstance(cell, exp.Null | exp.Boolean) or cell == exp.var("?")


def _text(node: exp.Expr) -> str:
    """A list of values counts as one, so that a statement is the same whatever the length of its IN list."""
    return _VALUE_LIST.sub("?", node.sql(dialect="postgres"))
