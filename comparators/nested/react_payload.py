"""Reads a React Server Components payload into one JSON value.

A payload is rows of the form `id:data`, which refer to each other by strings such as `$L5`. The ids and the order of
the rows depend on timing, so each row is put where it is first referred to, and no id is kept. An element
`["$", "p", key, props]` becomes `{"<p>": props}`.
"""

import re
from typing import Any, NamedTuple

from neo.comparators.json.parse import read_json_start
from neo.text.memo import memoised

ELEMENT_KEY = re.compile(r"<([A-Za-z][\w-]{0,40})>")

_ROW_START = re.compile(rb"([0-9a-f]{0,8}):(?:T([0-9a-f]{1,8}),|([A-Z]{0,2}))")
_NEXT_ROW = re.compile(rb"\n(?=[0-9a-f]{1,8}:[A-Z]?[\"\[{])|\Z")
_REFERENCE = re.compile(r"\$([L@QWFKh]?)([0-9a-f]{1,8})(:.*)?", re.DOTALL)
_ESCAPED_PRICE = re.compile(r"\$\$\d")
# Next.js makes the keys of a page's viewport and metadata from the id of the request.
_REQUEST_KEY = re.compile(r"[\w-]{21}[vm]", re.ASCII)
_SERVER_ACTION_KINDS = ("F", "h")
_ROOT_ID = "0"
_IMPORT, _TEXT = "I", "T"
_MAX_REPEATED_CHARS = 200
_read_row = memoised(read_json_start)  # The sides of a pair share most of their rows.


class _Row(NamedTuple):
    id: str
    tag: str
    value: Any


def read_payload(text: str) -> dict[str, Any] | None:
    """Return None if the text is not made of rows."""
    rows = _split_rows(text.encode(errors="surrogatepass"))
    return None if rows is None else _Resolver(rows).resolve()


def _split_rows(data: bytes) -> list[_Row] | None:
    rows, at = [], 0
    while at < len(data):
        if (start := _ROW_START.match(data, at)) is None:
            return None
        if start[2]:
            end, at = _end_of_text(data, start.end(), int(start[2], 16))
        else:
            end = len(data) if (line_end := data.find(b"\n", at)) < 0 else line_end
            at = end + 1
        content = data[start.end() : end].decode(errors="surrogatepass")
        parsed = None if start[2] else _read_row(content)
        if parsed and parsed[1] == len(content):
            rows.append(_Row(start[1].decode(), start[3].decode(), parsed[0]))
        else:
            rows.append(_Row(start[1].decode(), _TEXT if start[2] else start[3].decode() + "?", content))
    return rows


def _end_of_text(data: bytes, start: int, length: int) -> tuple[int, int]:
    """Return where a text row ends and the next row starts. Masking may have changed the text, but not its length."""
    end = start + length
    if end == len(data) or (end < len(data) and _ROW_START.match(data, end)):
        return end, end
    next_row = _NEXT_ROW.search(data, start)
    assert next_row  # The end of the data matches.
    return next_row.span()


class _Resolver:
    def __init__(self, rows: list[_Row]) -> None:
        self._hints = [{row.tag: row.value} for row in rows if not row.id]
        self._imports = [row.value for row in rows if row.id and _is_import(row)]
        # The rows of a stream share one id.
        self._rows: dict[str, list[_Row]] = {}
        for row in rows:
            if row.id:
                self._rows.setdefault(row.id, []).append(row)
        self._numbers: dict[str, int] = {}

    def resolve(self) -> dict[str, Any]:
        root = self._row(_ROOT_ID) if _ROOT_ID in self._rows else None
        if isinstance(root, dict) and {"b", "f"} <= root.keys():  # Next.js shortens the names of the root's members.
            root["$buildId"] = root.pop("b")
        unused = [
            self._row(row_id)
            for row_id in sorted(self._rows, key=lambda row_id: int(row_id, 16))
            if row_id not in self._numbers and not all(map(_is_import, self._rows[row_id]))
        ]
        imports = sorted(self._imports, key=lambda one: (str(one[0]), str(one[2])))
        return {"root": root, "rows": unused, "imports": imports, "hints": self._hints}

    def _row(self, row_id: str) -> Any:
        """Return a row's content the first time. After that return its number, so that the size stays linear."""
        first, *more = self._rows[row_id][:2]
        if _is_import(first) and not more:
            return f"$module {first.value[0]} {first.value[2]}"
        if row_id in self._numbers and (more or not _is_symbol(first)):
            return f"$row {self._numbers[row_id]}"
        self._numbers.setdefault(row_id, len(self._numbers))
        contents = [self._content(row) for row in self._rows[row_id]]
        return contents if more else contents[0]

    def _content(self, row: _Row) -> Any:
        if row.tag == _TEXT:
            return row.value
        return {f"${row.tag}": self._value(row.value)} if row.tag else self._value(row.value)

    def _value(self, value: Any) -> Any:
        if type(value) is str:
            return self._special(value) if value.startswith("$") else value
        if type(value) is dict:
            return self._with_members({}, value)
        if type(value) is list:
            is_element = len(value) == 4 and value[0] == "$" and isinstance(value[3], dict)
            return self._element(*value[1:]) if is_element else [self._value(item) for item in value]
        return value

    def _special(self, text: str) -> Any:
        if (reference := _REFERENCE.fullmatch(text)) and reference[2] in self._rows:
            kind, content = reference[1].strip("L") + (reference[3] or ""), self._row(reference[2])
            if kind in _SERVER_ACTION_KINDS and isinstance(content, dict) and isinstance(content.get("id"), str):
                return content | {"id": f"$ACTION_ID_{content['id']}"}  # A form's hidden input has it in this form.
            return {f"${kind}": content} if kind else content
        if text.startswith("$D"):
            return f"$D {text[2:]}"  # The noise rules recognise a date only if it stands apart.
        return text[1:] if _ESCAPED_PRICE.match(text) else text

    def _element(self, element_type: Any, key: Any, props: dict[str, Any]) -> dict[str, Any]:
        element_type = self._value(element_type)
        name = _element_name(element_type if isinstance(element_type, str) else "")
        members = {"$type": element_type} if name != element_type else {}
        if key is not None:
            is_request_key = name in ("fragment", "MetadataBoundary") and _REQUEST_KEY.fullmatch(str(key))
            members["$requestId" if is_request_key else "$key"] = key
        return {f"<{name}>": self._with_members(members, props)}

    def _with_members(self, members: dict[str, Any], written: dict[str, Any]) -> dict[str, Any]:
        for key, value in written.items():
            members[key] = value if type(value) is str and "$" not in value else self._value(value)
        return members


def _is_import(row: _Row) -> bool:
    """An import is a module's id, its files and the name of an export."""
    is_list = row.tag == _IMPORT and isinstance(row.value, list) and len(row.value) >= 3
    return is_list and _is_name_or_number(row.value[0]) and _is_name_or_number(row.value[2])


def _is_name_or_number(value: Any) -> bool:
    return isinstance(value, int) or _is_short_text(value)


def _is_symbol(row: _Row) -> bool:
    return _is_short_text(row.value) and row.value.startswith("$S")


def _is_short_text(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= _MAX_REPEATED_CHARS


@memoised
def _element_name(element_type: str) -> str:
    """Return a tag, or the name of a client component or of one of React's own, such as `suspense`."""
    name = element_type.removeprefix("$Sreact.").rpartition(" ")[2]
    return name if name != "default" and ELEMENT_KEY.fullmatch(f"<{name}>") else "Component"
