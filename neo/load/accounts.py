"""The `--users` file, as CSV, JSON or JSON Lines. No message here quotes a value: it may be a password."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from neo.errors import NeoError
from neo.files import MEGABYTE, read_text
from neo.load.plan import Account

_LIMIT = 32 * MEGABYTE
_USUAL_NAMES = {
    "email": "email",
    "emailaddress": "email",
    "username": "username",
    "password": "password",
    "token": "token",
    "accesstoken": "token",
    "jwt": "token",
}
_COLUMN_WORD = re.compile(r"^\D*(?:mail|user|name|login|account|pass|pwd|secret|token|jwt|key|id)\D*$", re.IGNORECASE)
_ROWS_TO_JUDGE_BY = 50

_Row = tuple[int, list[str]]


def read_accounts(path: Path) -> list[Account]:
    text = read_text(path, _LIMIT)
    if text.startswith("PK\x03\x04") or "\0" in text:
        raise NeoError(f"{path} is not text: save the accounts as CSV or JSON")
    is_json = text.lstrip()[:1] in ("[", "{") or path.suffix.lower() in (".json", ".jsonl")
    accounts = _from_json(text, path) if is_json else _from_csv(text, path)
    if not accounts:
        raise NeoError(f"{path} holds no account: give a header such as email,password and a row for each account")
    return accounts


def _field_name(spelled: str) -> str:
    """`E-mail ` is `email`. Any other name is the server's business, as is one in camel case, such as `userName`."""
    name = spelled.strip()
    usual = _USUAL_NAMES.get(re.sub(r"[-_ ]", "", name.lower()), name)
    return name if usual != "token" and re.fullmatch(r"[a-z]+(?:_[a-z]+|[A-Z][a-z]+)", name) else usual


def _from_json(text: str, path: Path) -> list[Account]:
    values: list[Any] = []
    decoder, visible, position = json.JSONDecoder(), re.compile(r"[^\s\ufeff]"), 0
    try:
        while start := visible.search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            values += _listed(value)
    except json.JSONDecodeError as error:
        raise NeoError(f"{path}, line {error.lineno}: this is not JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise NeoError(f"{path} is nested too deeply, or holds a number too long to read") from None
    for number, value in enumerate(values, 1):
        if not isinstance(value, dict) or not value:
            raise NeoError(f'{path}: account {number} must be an object, such as {{"email": "…", "password": "…"}}')
    return [{_field_name(name): field for name, field in value.items()} for value in values]


def _listed(value: Any) -> list[Any]:
    """A list, a list in a wrapper such as `{"total": 2, "data": [...]}`, or one account."""
    if isinstance(value, dict) and not any(_field_name(name) in _USUAL_NAMES for name in value):
        lists = [field for field in value.values() if isinstance(field, list)]
        if len(lists) == 1 and all(isinstance(item, dict) for item in lists[0]):
            return lists[0]
    return value if isinstance(value, list) else [value]


def _from_csv(text: str, path: Path) -> list[Account]:
    try:
        delimiter = max(",;\t|", key=lambda candidate: _fitness(text, candidate))
        rows = list(_rows(text, delimiter, strict=True))
    except csv.Error as error:
        raise NeoError(f"{path}, {error}") from None
    if not rows:
        return []
    start = _header_position(rows[:_ROWS_TO_JUDGE_BY])
    line, header = rows[start]
    # Taken for a header, a first account would have its password sent, and reported, as a field's name.
    if any("@" in cell for cell in header) or not any(map(_COLUMN_WORD.search, header)):
        if len(header) != 2 or "@" not in header[0]:
            raise NeoError(f"{path}, line {line}: name the columns in a first row, such as email,password")
        header, start = ["email", "password"], start - 1
    names = [_column_name(cell) for cell in header]
    if any(name and count > 1 for name, count in Counter(names).items()):
        raise NeoError(f"{path}, line {line}: two columns have the same name")
    accounts = []
    for line, cells in rows[start + 1 :]:
        is_note = len(cells) == 1 < len(names) and cells[0].startswith("#")
        if is_note or all(_column_name(cell) == name for cell, name in zip(cells, names, strict=False)):
            continue
        if len(cells) > len(names):
            raise NeoError(f"{path}, line {line}: more values than columns; quote a value that holds {delimiter!r}")
        account = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        if "password" in names and not (account.get("password") or account.get("token")):
            raise NeoError(f"{path}, line {line}: this account has no password; add it, or remove the line")
        accounts.append(dict.fromkeys(filter(None, names), "") | account)
    return accounts


def _rows(text: str, delimiter: str, *, strict: bool) -> Iterator[_Row]:
    """The rows that hold anything, without their empty last cells. Spaces count only inside quotes."""
    lines = io.StringIO(text).readlines()
    reader, end = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    try:
        for row in reader:
            line, source, end = end + 1, "".join(lines[end : reader.line_num]), reader.line_num
            if strict and end == len(lines) and row and "\n" in row[-1] and source.count('"') % 2:
                end = line - 1
                raise csv.Error("a quote is never closed")
            cells = [cell if '"{}"'.format(cell.replace('"', '""')) in source else cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not source.lower().startswith(("sep=", '"sep=')):
                yield line, cells
    except csv.Error as error:
        if strict:
            raise csv.Error(f"line {end + 1}: {error}") from None


def _fitness(text: str, delimiter: str) -> tuple[int, int]:
    """Passwords hold any punctuation, so the delimiter is the one that sets the usual names apart."""
    rows = [cells for _, cells in islice(_rows(text[:MEGABYTE], delimiter, strict=False), _ROWS_TO_JUDGE_BY)]
    return max(map(_usual_names_in, rows), default=0), sum(len(cells) > 1 for cells in rows)


def _usual_names_in(cells: list[str]) -> int:
    # An account whose password is "password" is no header.
    return 0 if any("@" in cell for cell in cells) else sum(_column_name(cell) in _USUAL_NAMES for cell in cells)


def _header_position(rows: list[_Row]) -> int:
    """Skips the title and notes that a spreadsheet may have above its header."""
    widths = Counter(len(cells) for _, cells in rows)
    usual_width = max(widths, key=lambda width: (width > 1, widths[width]))
    named = (position for position, (_, cells) in enumerate(rows) if _usual_names_in(cells) >= min(2, len(cells)))
    wide = (position for position, (_, cells) in enumerate(rows) if len(cells) >= usual_width)
    return next(named, next(wide))


def _column_name(cell: str) -> str:
    name = _field_name(cell.lstrip("#"))
    return name.lower() if name.istitle() or name.isupper() else name
