"""PostgreSQL's wire protocol, version 3. A message is a letter, a length that counts itself, and a body."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypedDict

from neo_agent.envelope import Encoded

TEXT, BINARY = 0, 1

int16 = struct.Struct(">H").pack
int32 = struct.Struct(">i").pack
_NULL = int32(-1)
_ROW_HEAD = struct.Struct(">ciH").pack
_FIELD = struct.Struct(">IhIhih")


class Column(TypedDict):
    name: str
    oid: int
    format: int


class SharedColumns(list[Column]):
    """Columns that many results have, and that nobody changes. They are half of a capture's JSON."""

    @cached_property
    def encoded(self) -> Encoded:
        return Encoded(self)


class Query(NamedTuple):
    """A statement as a driver sends it."""

    sql: bytes
    values: Sequence[bytes | None] = ()
    oids: Sequence[int] = ()
    formats: Sequence[int] = ()
    result_formats: Sequence[int] = ()


@dataclass(slots=True)
class Result:
    """What the server says to one statement. An error comes after the rows, if there are any."""

    tag: str = ""
    columns: list[Column] = field(default_factory=list)
    rows: bytes = b""
    # The body of an ErrorResponse.
    error: bytes | None = None
    # False if the client stopped reading before the server said that there are no more rows.
    is_complete: bool = True

    def to_answer(self) -> dict[str, Any]:
        answer: dict[str, Any] = {"tag": self.tag, "columns": self.columns, "rows": self.rows}
        if not self.is_complete:
            answer["is_partial"] = True
        return answer

    @classmethod
    def from_answer(cls, answer: dict[str, Any] | None, error: bytes | None = None) -> "Result":
        if answer is None:
            return cls(error=error)
        return cls(answer["tag"], answer["columns"], answer["rows"], error, not answer.get("is_partial"))


def text(value: bytes) -> str:
    return value.decode(errors="backslashreplace")


def message(letter: bytes, *parts: bytes) -> bytes:
    body = b"".join(parts)
    return letter + int32(len(body) + 4) + body


def messages(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The letter and the body of each message. One that is cut off at the end is left out."""
    start = 0
    while start + 5 <= len(data) and (end := start + 1 + int.from_bytes(data[start + 1 : start + 5])) <= len(data):
        yield data[start : start + 1], data[start + 5 : end]
        start = end


def _counted(values: Iterable[bytes | None]) -> bytes:
    return b"".join([_NULL if value is None else int32(len(value)) + value for value in values])


def data_row(cells: Sequence[bytes | None]) -> bytes:
    body = _counted(cells)
    return _ROW_HEAD(b"D", len(body) + 6, len(cells)) + body


def cells_of(rows: bytes) -> list[list[bytes | None]]:
    return [Reader(body).values() for _, body in messages(rows)]


def row_description(columns: Sequence[Column]) -> bytes:
    fields = (c["name"].encode() + b"\0" + _FIELD.pack(0, 0, c["oid"], -1, -1, c["format"]) for c in columns)
    return message(b"T", int16(len(columns)), *fields)


def columns_of(description: bytes) -> list[Column]:
    reader = Reader(description)
    columns: list[Column] = []
    for _ in range(reader.number(2)):
        name = text(reader.string())
        _, _, oid, _, _, format = _FIELD.unpack(reader.take(_FIELD.size))
        columns.append({"name": name, "oid": oid, "format": format})
    return columns


def numbers(values: Sequence[int], size: int) -> bytes:
    return int16(len(values)) + b"".join(value.to_bytes(size) for value in values)


def bind(query: Query) -> bytes:
    """Binds the unnamed statement to the unnamed portal."""
    values = int16(len(query.values)) + _counted(query.values)
    return message(b"B", b"\0\0", numbers(query.formats, 2), values, numbers(query.result_formats, 2))


def each_format(formats: Sequence[int], count: int) -> Sequence[int]:
    """Spells out the protocol's short forms: no format means text, and one format is for all."""
    return formats if len(formats) > 1 else [formats[0] if formats else TEXT] * count


def in_formats(columns: Sequence[Column], formats: Sequence[int]) -> list[Column]:
    return [{**c, "format": f} for c, f in zip(columns, each_format(formats, len(columns)), strict=True)]


def error_body(sqlstate: str, words: str) -> bytes:
    return f"SERROR\0VERROR\0C{sqlstate}\0M{words}\0\0".encode()


def error_fields(body: bytes) -> dict[str, str]:
    """By their letters: C is the SQLSTATE and M is the message."""
    return {chr(part[0]): text(part[1:]) for part in body.split(b"\0") if part}


def results_of(data: bytes) -> list[Result]:
    """The results in what a server sent."""
    results: list[Result] = []
    columns: list[Column] = []
    rows: list[bytes] = []
    for letter, body in messages(data):
        if letter == b"D":
            rows += (letter, int32(len(body) + 4), body)
        elif letter == b"T":
            columns = columns_of(body)
        elif letter in b"CEIs":
            tag = text(body[:-1]) if letter == b"C" else ""
            results.append(Result(tag, columns, b"".join(rows), body if letter == b"E" else None, letter != b"s"))
            columns, rows = [], []
    return results


class Reader:
    """Takes the fields of a body in turn."""

    def __init__(self, body: bytes) -> None:
        self._body = body
        self._at = 0

    @property
    def is_at_end(self) -> bool:
        return self._at == len(self._body)

    def take(self, size: int) -> bytes:
        self._at += size
        if self._at > len(self._body):
            raise ValueError("The message ends early.")
        return self._body[self._at - size : self._at]

    def string(self) -> bytes:
        return self.take(self._body.index(0, self._at) + 1 - self._at)[:-1]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def numbers(self, size: int) -> list[int]:
        return [self.number(size) for _ in range(self.number(2))]

    def value(self) -> bytes | None:
        size = self.take(4)
        return None if size == _NULL else self.take(int.from_bytes(size))

    def values(self) -> list[bytes | None]:
        return [self.value() for _ in range(self.number(2))]
