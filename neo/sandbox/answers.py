"""Writes what the services answered as messages, so that masking can tell which values are people or secrets.

Rows, read or written, and cached values become JSON. These messages are only searched, in memory, and never stored.
"""

import contextlib
import json
import pickletools
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

from neo.masking.names.labels import means_person
from neo.record import Message
from neo.sandbox.calls.values import SECRET
from neo.sandbox.envelope import Call

_DOCUMENT_CHARACTERS = 50_000
"""Each document has a masking budget of its own."""
_NO_PEOPLE = frozenset({16, 17, 700, 701, 1083, 1114, 1184, 1186, 1700})
"""The OIDs of booleans, bytes, fractions, times and intervals."""
_NO_TEXT_IN_BINARY = frozenset({20, 21, 23, 869, 1082, 2950})
"""The OIDs of integers, IP addresses, dates and UUIDs."""
_BINARY_ARRAYS_AND_JSONB = frozenset({1009, 1015, 3802})
_PRINTABLE = re.compile(r"[^\x00-\x1f]{2,}+")
_TABLE = re.compile(r'(?i)\b(?>from|join|into|update) ++(?>"?\w++"?\.)?"?(\w++)"?(?=(?> ++(?>as ++)?"?(\w++))?)')
_LIST_START = re.compile(r"(?i)\A\s*+select (?>distinct )?|\breturning ")
_LIST_PARTS = re.compile(r"""(?i)'[^']*+'|"[^"]*+"|[(),]|\bfrom\b""")
_QUALIFIER = re.compile(r'\s*+"?(\w++)"?\.')
_TABLES_OF_PEOPLE = re.compile(r"(?i)(?>profile|account|lead)s?\Z")
_NOTE_COLUMNS = re.compile(r"(?i)(?>\A|_)(?>note|comment|remark|memo|instruction|bio|biography|gift_message)s?\Z")
_THREE_WORDS = re.compile(r"(?![\[{])\S++\s++\S++\s++\S")
_LINE = re.compile(r"\S[^\r\n]*+")


def answer_messages(calls: Iterable[Call]) -> Iterator[Message]:
    items: dict[str, None] = {}
    for call in calls:
        if call.kind == "postgresql":
            items |= dict.fromkeys(_rows(call.ask.get("sql", ""), call.answer or {}))
            items |= dict.fromkeys(_written(call) if call.is_write else ())
        elif call.kind == "redis":
            commands, replies = call.ask.get("commands", []), (call.answer or {}).get("replies", [])
            keyed = [[*command[1:2], reply] for command, reply in zip(commands, replies, strict=False)]
            items |= dict.fromkeys(_cached_values([commands, keyed or call.answer]))
        elif call.answer and call.kind == "http" and isinstance(body := call.answer.get("body"), bytes):
            yield Message(headers=[(name, value) for name, value in call.answer.get("headers", [])], body_base64=body)
    held: list[str] = []
    size = 0
    for item in items:
        held.append(item)
        size += len(item)
        if size > _DOCUMENT_CHARACTERS:
            yield _as_list(held)
            held, size = [], 0
    if held:
        yield _as_list(held)


def _as_list(items: list[str]) -> Message:
    text = f"[{','.join(items)}]"
    return Message(headers=[("content-type", "application/json")], body_base64=text.encode(errors="replace"))


def _as_object(members: Iterable[tuple[str, object]]) -> str:
    """A name may come twice, as in a join."""
    return "{" + ",".join(f"{_json(name)}:{_json(value)}" for name, value in members) + "}"


_json = json.JSONEncoder(ensure_ascii=False).encode


def _rows(sql: str, answer: dict[str, Any]) -> Iterator[str]:
    """Each table of a join gets an object of its own, so that a product's `name` is not taken for its buyer's."""
    columns = answer.get("columns") or []
    if not (columns and answer.get("rows")):
        return
    groups: dict[tuple[str, str], list[tuple[int, str]]] = {}
    for index, (column, (alias, table)) in enumerate(zip(columns, _tables_of(sql, len(columns)), strict=True)):
        if column.get("oid") not in _NO_PEOPLE:
            # SQLAlchemy labels a column with its table: `users_name`.
            groups.setdefault((alias, table), []).append((index, column["name"].removeprefix(f"{alias}_")))
    for cells in _data_rows(answer["rows"]):
        for (_, table), members in groups.items():
            values = [(name, _cell_value(cells[index], columns[index])) for index, name in members]
            row = _as_object((name, value) for name, value in values if value)
            yield f'{{"{_row_label(table)}":{row}}}'
            for name, value in values:
                if isinstance(value, str) and _is_free_text(table, name, value):
                    yield _as_secret(name, value)


def _written(call: Call) -> Iterator[str]:
    """A write's own record is searched too, but masking does not know there which tables hold people."""
    # sqlglot takes a while to load, and only the process that masks needs it.
    from neo.sandbox.calls.postgresql import written_texts

    for table, column, text in written_texts(call):
        if _is_free_text(table, column, text):
            yield _as_secret(column, text)
        elif _row_label(table) == "person":
            yield _json({"person": {column: text}})


def _is_free_text(table: str, column: str, text: str) -> bool:
    """Whether this is a note, or a sentence about a person. Nobody can tell whom or what such a text names."""
    if _is_note(column):
        return True
    return _row_label(table) == "person" and "name" not in column and bool(_THREE_WORDS.match(text))


@lru_cache(maxsize=4096)
def _is_note(column: str) -> bool:
    return bool(_NOTE_COLUMNS.search(column))


def _as_secret(column: str, text: str) -> str:
    """A page may put markup between the lines, so each also stands alone. The column's name is there for `exempt`."""
    return _json({SECRET: {column: list(dict.fromkeys([text, *_LINE.findall(text)]))}})


@lru_cache(maxsize=1024)
def _row_label(table: str) -> str:
    """Masking takes the `name` of a person for a name, and every column of an address for a part of it."""
    if table.lower().endswith(("address", "addresses")):
        return "address"
    return "person" if means_person(table.encode()) or _TABLES_OF_PEOPLE.search(table) else "row"


def _tables_of(sql: str, count: int) -> list[tuple[str, str]]:
    """Return each column's table, as its alias and its name. What is unclear counts as the first table."""
    named = _TABLE.findall(sql)
    first = named[0][0] if named else ""
    tables = {alias: table for table, alias in named} | {table: table for table, _ in named}
    items = _listed_items(sql)
    aliases = [found[1] if (found := _QUALIFIER.match(item)) else first for item in items]
    return [(alias, tables.get(alias) or alias) for alias in (aliases if len(items) == count else [first] * count)]


def _listed_items(sql: str) -> list[str]:
    """Split the list after SELECT or RETURNING."""
    if not (opening := _LIST_START.search(sql)):
        return []
    items, start, depth = [], opening.end(), 0
    for part in _LIST_PARTS.finditer(sql, start):
        depth += (part[0] == "(") - (part[0] == ")")
        if depth == 0 and part[0].lower() in (",", "from"):
            items.append(sql[start : part.start()])
            start = part.end()
            if part[0] != ",":
                return items
    return [*items, sql[start:]]


def _data_rows(wire: bytes) -> Iterator[list[bytes]]:
    """Yield the cells of each DataRow message. A NULL is an empty cell."""
    start = 0
    while start < len(wire):
        end = start + 1 + int.from_bytes(wire[start + 1 : start + 5])
        if wire[start] == ord("D"):
            cells, at = [], start + 7
            while at < min(end, len(wire)):
                length = max(int.from_bytes(wire[at : at + 4], signed=True), 0)
                cells.append(wire[at + 4 : at + 4 + length])
                at += 4 + length
            yield cells
        start = end


def _cell_value(cell: bytes, column: dict[str, Any]) -> str | list[str] | None:
    text = cell.decode(errors="replace")
    if not column.get("format"):
        return text
    if column.get("oid") in _BINARY_ARRAYS_AND_JSONB:
        return _PRINTABLE.findall(text)
    return None if column.get("oid") in _NO_TEXT_IN_BINARY else text


def _cached_values(value: object) -> Iterator[str]:
    """Redis names no column. A name comes before its value in a hash and in a pickle, and JSON has its own names."""
    if isinstance(value, dict):
        value = [part for member in value.items() for part in member]
    if not isinstance(value, list):
        return
    texts = [text for item in value if isinstance(item, bytes | str) for text in _texts_in(item)]
    if texts:
        yield _as_object((name, text) for name, text in pairwise(["", *texts]) if text)
    for item in value:
        yield from _cached_values(item)


def _texts_in(value: bytes | str) -> list[str]:
    if isinstance(value, str):
        return [value]
    with contextlib.suppress(ValueError):
        return list(_pickled_texts(value)) if value.startswith(b"\x80") else [value.decode()]
    return []


def _pickled_texts(pickled: bytes) -> Iterator[str]:
    """Read a pickle's instructions, and run none. What is no text gives "", which keeps its neighbours apart."""
    memo: dict[object, str] = {}
    text = ""
    for opcode, argument, _ in pickletools.genops(pickled):
        if opcode.name == "MEMOIZE" or opcode.name.endswith("PUT"):
            memo[len(memo) if argument is None else argument] = text
        elif opcode.name != "FRAME":
            if opcode.name.endswith("GET"):
                text = memo.get(argument, "")
            else:
                text = argument if isinstance(argument, str) else ""
            yield text
