"""Reads the `--users` file as CSV, JSON or JSON Lines. No error quotes a value, because it may be a password."""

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
from neo.load.worker_config import Account

_MAX_FILE_BYTES = 32 * MEGABYTE
_KNOWN_NAMES = {
    "email": "email",
    "emailaddress": "email",
    "username": "username",
    "password": "password",
    "token": "token",
    "accesstoken": "token",
    "jwt": "token",
}
_COLUMN_WORD = re.compile(r"^\D*(?:mail|user|name|login|account|pass|pwd|secret|token|jwt|key|id)\D*$", re.IGNORECASE)
_SAMPLE_ROWS = 50

_Row = tuple[int, list[str]]


def read_accounts(path: Path) -> list[Account]:
    text = read_text(path, _MAX_FILE_BYTES)
    if text.startswith("PK\x03\x04") or "\0" in text:
        raise NeoError(f"{path} is not text: save the accounts as CSV or JSON")
    is_json = text.lstrip()[:1] in ("[", "{") or path.suffix.lower() in (".json", ".jsonl")
    accounts = _from_json(text, path) if is_json else _from_csv(text, path)
    if not accounts:
        raise NeoError(f"{path} holds no account: give a header such as email,password and a row for each account")
    return accounts


def _field_name(text: str) -> str:
    """Normalise a known name: `E-mail ` becomes `email`. Other names stay, as do `userName` and `user_name`."""
    name = text.strip()
    known = _KNOWN_NAMES.get(re.sub(r"[-_ ]", "", name.lower()), name)
    is_server_field = known != "token" and re.fullmatch(r"[a-z]+(?:_[a-z]+|[A-Z][a-z]+)", name)
    return name if is_server_field else known


def _from_json(text: str, path: Path) -> list[Account]:
    values: list[Any] = []
    decoder, non_space, offset = json.JSONDecoder(), re.compile(r"[^\s\ufeff]"), 0
    try:
        while start := non_space.search(text, offset):
            value, offset = decoder.raw_decode(text, start.start())
            values += _unwrap_accounts(value)
    except json.JSONDecodeError as error:
        raise NeoError(f"{path}, line {error.lineno}: this is not JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise NeoError(f"{path} is nested too deeply, or holds a number too long to read") from None
    for number, value in enumerate(values, 1):
        if not isinstance(value, dict) or not value:
            raise NeoError(f'{path}: account {number} must be an object, such as {{"email": "…", "password": "…"}}')
    return [{_field_name(name): field for name, field in value.items()} for value in values]


def _unwrap_accounts(value: Any) -> list[Any]:
    """Return the accounts of a list, of a wrapper such as `{"total": 2, "data": [...]}`, or of a single object."""
    if isinstance(value, dict) and not any(_field_name(name) in _KNOWN_NAMES for name in value):
        lists = [field for field in value.values() if isinstance(field, list)]
        if len(lists) == 1 and all(isinstance(item, dict) for item in lists[0]):
            return lists[0]
    return value if isinstance(value, list) else [value]


def _from_csv(text: str, path: Path) -> list[Account]:
    try:
        delimiter = max(",;\t|", key=lambda candidate: _delimiter_score(text, candidate))
        rows = list(_rows(text, delimiter, strict=True))
    except csv.Error as error:
        raise NeoError(f"{path}, {error}") from None
    if not rows:
        return []
    start = _header_index(rows[:_SAMPLE_ROWS])
    line, header = rows[start]
    # If the first account were taken for the header, its password would be sent and reported as a field's name.
    has_header = not any("@" in cell for cell in header) and any(map(_COLUMN_WORD.search, header))
    if not has_header:
        if len(header) != 2 or "@" not in header[0]:
            raise NeoError(f"{path}, line {line}: name the columns in a first row, such as email,password")
        header, start = ["email", "password"], start - 1
    names = [_column_name(cell) for cell in header]
    if any(name and count > 1 for name, count in Counter(names).items()):
        raise NeoError(f"{path}, line {line}: two columns have the same name")
    accounts = []
    for line, cells in rows[start + 1 :]:
        is_comment = len(cells) == 1 < len(names) and cells[0].startswith("#")
        repeats_header = all(_column_name(cell) == name for cell, name in zip(cells, names, strict=False))
        if is_comment or repeats_header:
            continue
        if len(cells) > len(names):
            raise NeoError(f"{path}, line {line}: more values than columns; quote a value that holds {delimiter!r}")
        account = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        if "password" in names and not (account.get("password") or account.get("token")):
            raise NeoError(f"{path}, line {line}: this account has no password; add it, or remove the line")
        accounts.append(dict.fromkeys(filter(None, names), "") | account)
    return accounts


def _rows(text: str, delimiter: str, *, strict: bool) -> Iterator[_Row]:
    """Yield each non-empty row with its line number. Empty last cells and spaces outside quotes are removed."""
    lines = io.StringIO(text).readlines()
    reader, end = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    try:
        for row in reader:
            line, source, end = end + 1, "".join(lines[end : reader.line_num]), reader.line_num
            runs_to_end_of_file = end == len(lines) and row and "\n" in row[-1]
            if strict and runs_to_end_of_file and source.count('"') % 2:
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


def _delimiter_score(text: str, delimiter: str) -> tuple[int, int]:
    """Passwords can hold any punctuation, so the best delimiter is the one that separates the most known names."""
    rows = [cells for _, cells in islice(_rows(text[:MEGABYTE], delimiter, strict=False), _SAMPLE_ROWS)]
    return max(map(_count_known_names, rows), default=0), sum(len(cells) > 1 for cells in rows)


def _count_known_names(cells: list[str]) -> int:
    # A row with an email address is an account, even if its password is "password".
    return 0 if any("@" in cell for cell in cells) else sum(_column_name(cell) in _KNOWN_NAMES for cell in cells)


def _header_index(rows: list[_Row]) -> int:
    """Find the header row. A spreadsheet may have a title and notes above it."""
    widths = Counter(len(cells) for _, cells in rows)
    usual_width = max(widths, key=lambda width: (width > 1, widths[width]))
    named = (index for index, (_, cells) in enumerate(rows) if _count_known_names(cells) >= min(2, len(cells)))
    wide = (index for index, (_, cells) in enumerate(rows) if len(cells) >= usual_width)
    return next(named, next(wide))


def _column_name(cell: str) -> str:
    name = _field_name(cell.lstrip("#"))
    return name.lower() if name.istitle() or name.isupper() else name
