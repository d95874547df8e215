"""Answers that N+1 needs and that neither N nor the broker can give. None of them stands for the application's rows."""

import itertools
from collections.abc import Sequence
from uuid import UUID

from neo_agent.postgresql.statements import Statement, plain_name, tokens
from neo_agent.postgresql.values import ANY_OID, BOOL, INT4, INTEGER_SIZES, OID, TEXT_OID, UUID_OID, from_binary
from neo_agent.postgresql.wire import BINARY, TEXT, Column, Result, cells_of, data_row, error_body

# What a connection is told until a capture has shown N's settings.
SETTINGS = {
    "server_version": "17.0",
    "server_encoding": "UTF8",
    "client_encoding": "UTF8",
    "TimeZone": "UTC",
    "DateStyle": "ISO, MDY",
    "IntervalStyle": "postgres",
    "standard_conforming_strings": "on",
    "integer_datetimes": "on",
    "in_hot_standby": "off",
    "default_transaction_read_only": "off",
}
_SHOWN = {
    "transaction isolation level": "read committed",
    "transaction_isolation": "read committed",
    "default_transaction_isolation": "read committed",
    "transaction_read_only": "off",
    "max_identifier_length": "63",
    "search_path": '"$user", public',
}
_LIST_ENDS = {"FROM", "WHERE", "ORDER", "LIMIT", "UNION"}
_COMPARISONS = {"=", "<", ">", "!", "+", "-", "(", "ANY", "IN", "LIKE", "ILIKE"}
# Far above the ids of most tables, and still a 32-bit integer.
_ids = itertools.count(2_000_000_000)


class CannotConvertError(Exception):
    pass


def one_value(name: str, value: str | None, oid: int = TEXT_OID) -> Result:
    return Result("SELECT 1", [_column(name, oid)], data_row([None if value is None else value.encode()]))


def lookup(statement: Statement, settings: dict[str, str]) -> Result:
    """As a plain server with no extension would answer."""
    words = [token.lower() for token in tokens(statement.sql)]
    if statement.verb == "SHOW":
        name = " ".join(words[1:])
        shown = _SHOWN | {key.lower(): value for key, value in settings.items()}
        if name not in shown:
            return Result(error=error_body("42704", f"Neo's sandbox does not know {name}: give it --read-from."))
        return one_value(name.replace(" ", "_"), shown[name])
    if "pg_type" in words:
        return no_rows(statement)
    if "version" in words:
        return one_value("version", f"PostgreSQL {settings['server_version']} on Neo's sandbox")
    return one_value("current_schema", "public") if "current_schema" in words else one_value(words[-3], "f", BOOL)


def no_rows(statement: Statement) -> Result:
    return Result("SELECT 0", [_column(name, TEXT_OID) for name in _output_names(statement.sql, "SELECT")])


def returned_columns(statement: Statement, known: Sequence[Column]) -> list[Column]:
    """The columns that a write returns. `known` are those that a write of N to the same table returned."""
    by_name = {column["name"]: column for column in known}
    columns: list[Column] = []
    for name in _output_names(statement.sql, "SELECT" if statement.verb == "SELECT" else "RETURNING"):
        if name == "*":
            columns += known or [_column("id", INT4)]
        else:
            columns.append(by_name.get(name) or _column(name, INT4 if _is_id(name) else TEXT_OID))
    return columns


def made_up_write(statement: Statement, known: Sequence[Column]) -> Result:
    """A harmless result for a write that N did not make. It returns new ids, and NULL for all else."""
    count = _inserted_rows(statement.sql)
    return _written(tag_of(statement, count), returned_columns(statement, known), [{}] * count)


def similar_write(statement: Statement, result: Result, recorded_sql: str) -> Result:
    """N's result of another write to the table, fitted to the rows and columns that this one must return."""
    if result.error or statement.sql == recorded_sql:
        return result
    names = [column["name"] for column in result.columns]
    rows = [dict(zip(names, row, strict=True)) for row in cells_of(result.rows)]
    tag, count = result.tag, _inserted_rows(statement.sql)
    if count != _inserted_rows(recorded_sql):
        tag = tag_of(statement, count)
    elif result.columns:
        count = len(rows)
    elif (changed := tag.rpartition(" ")[2]).isdigit():
        count = int(changed)
    columns = returned_columns(statement, result.columns)
    return _written(tag, columns, [*rows, *[{}] * (count - len(rows))][:count] if columns else [])


def _written(tag: str, columns: list[Column], rows: list[dict[str, bytes | None]]) -> Result:
    cells = ([row[c["name"]] if c["name"] in row else _made_up(c) for c in columns] for row in rows)
    return Result(tag, columns, b"".join(map(data_row, cells)) if columns else b"")


def oids_in(result: Result) -> set[int]:
    """The numbers of the types that a look-up found."""
    cells = (pair for row in cells_of(result.rows) for pair in zip(row, result.columns, strict=True))
    return {int(_convert(cell, column, _column("", TEXT_OID)) or 0) for cell, column in cells if column["oid"] == OID}


def tag_of(statement: Statement, count: int) -> str:
    if statement.verb == "INSERT":
        return f"INSERT 0 {count}"
    if statement.verb in ("UPDATE", "DELETE", "MERGE"):
        return f"{statement.verb} {count}"
    return f"SELECT {count}" if statement.verb in ("SELECT", "WITH", "VALUES", "TABLE") else statement.verb


def param_oids(sql: str, similar_sql: str = "", similar_oids: Sequence[int] = ()) -> list[int]:
    """The types of a statement's parameters, from those that a similar statement has for the same columns."""
    known = {name: oid for name, oid in zip(_param_columns(similar_sql), similar_oids, strict=False) if name}
    return [known.get(name, ANY_OID) for name in _param_columns(sql)]


def convert(result: Result, columns: list[Column]) -> bytes:
    """The rows of a result, for a client that was promised `columns` when it prepared the statement."""
    if result.columns == columns or not result.rows:
        return result.rows
    if len(result.columns) != len(columns):
        raise CannotConvertError
    return b"".join(data_row(list(map(_convert, row, result.columns, columns))) for row in cells_of(result.rows))


def _convert(cell: bytes | None, given: Column, wanted: Column) -> bytes | None:
    if cell is None or (given["oid"], given["format"]) == (wanted["oid"], wanted["format"]):
        return cell
    written = from_binary(cell, given["oid"]).encode() if given["format"] == BINARY else cell
    if wanted["format"] == TEXT or wanted["oid"] == TEXT_OID:
        return written
    if wanted["oid"] == BOOL:
        return bytes([written.startswith(b"t")])
    try:
        return int(written).to_bytes(INTEGER_SIZES[wanted["oid"]], signed=True)
    except (KeyError, ValueError, OverflowError):
        raise CannotConvertError from None


def _column(name: str, oid: int) -> Column:
    return {"name": name, "oid": oid, "format": TEXT}


def _is_id(name: str) -> bool:
    return name in ("id", "pk") or name.endswith("_id") or name.startswith("id__")


def _made_up(column: Column) -> bytes | None:
    if column["oid"] == UUID_OID:
        made = UUID(int=next(_ids))
        return made.bytes if column["format"] == BINARY else str(made).encode()
    if column["oid"] not in INTEGER_SIZES or INTEGER_SIZES[column["oid"]] < 4 or not _is_id(column["name"]):
        return None
    return _convert(b"%d" % next(_ids), _column("", INT4), column)


def _nested(sql: str) -> list[tuple[int, str]]:
    """Each token, with the number of brackets that are open around it."""
    depth, nested = 0, []
    for token in tokens(sql):
        depth -= token in (")", "]")
        nested.append((depth, token))
        depth += token in ("(", "[")
    return nested


def _output_names(sql: str, keyword: str) -> list[str]:
    """The names of the columns in the outermost list behind SELECT or RETURNING."""
    outer = [token for depth, token in _nested(sql) if depth == 0]
    words = [token.upper() for token in outer]
    if keyword not in words:
        # A write behind WITH returns what the SELECT at its end does.
        return _output_names(sql, "SELECT") if words[0] == "WITH" and "SELECT" in words else []
    listed = itertools.takewhile(lambda token: token.upper() not in _LIST_ENDS, outer[words.index(keyword) + 1 :])
    items = [list(item) for is_comma, item in itertools.groupby(listed, ",".__eq__) if not is_comma]
    return [plain_name(_output_name(item)) for item in items]


def _output_name(item: list[str]) -> str:
    if "::" in item and "AS" not in map(str.upper, item):
        item = item[: item.index("::")]
    return next((token for token in reversed(item) if token not in ("(", ")")), "?column?")


def _inserted_rows(sql: str) -> int:
    """The number of rows behind VALUES, and 1 for any other statement."""
    nested = _nested(sql)
    start = next((index for index, (_, token) in enumerate(nested) if token.upper() == "VALUES"), None)
    if start is None:
        return 1
    same_depth = (token for depth, token in nested[start + 1 :] if depth <= nested[start][0])
    return list(itertools.takewhile(lambda token: token in "(),", same_depth)).count("(") or 1


def _param_columns(sql: str) -> list[str]:
    """For $1, $2 and so on, the column that it is stored in or compared with, or an empty string."""
    nested = _nested(sql)
    words = [token.upper() for _, token in nested]
    inserted: list[str] = []
    values_at = words.index("VALUES") if "INSERT" in words and "VALUES" in words and "(" in words else len(words)
    if values_at < len(words):
        listed = itertools.takewhile(lambda pair: pair[1] != ")", nested[words.index("(") + 1 : values_at])
        inserted = [plain_name(token) for _, token in listed if token != ","]
    columns: dict[int, str] = {}
    position, in_values = 0, False
    for index, (depth, token) in enumerate(nested):
        if index == values_at:
            in_values = True
        elif in_values and depth <= nested[values_at][0]:
            position, in_values = 0, token in "(),"
        elif in_values and token == "," and depth == nested[values_at][0] + 1:
            position += 1
        if token[0] == "$" and token[1:].isdigit():
            before = (nested[at][1] for at in range(index - 1, -1, -1) if words[at] not in _COMPARISONS)
            name = "".join(inserted[position : position + 1]) if in_values else plain_name(next(before, ""))
            columns.setdefault(int(token[1:]), name if name[:1].isalpha() else "")
    return [columns.get(number, "") for number in range(1, max(columns, default=0) + 1)]
