"""What the two drivers that are built on libpq share: reading its results, and sending it to the stand-in."""

import ctypes
import getpass
import os
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import repeat
from typing import Any, Protocol

from neo_agent.envelope import MAX_PAYLOAD
from neo_agent.postgresql.servers import database_id
from neo_agent.postgresql.wire import Column, Result, SharedColumns, data_row, text

_ERROR_FIELDS = b"SVCMDHPpqWstcdnFLR"
_COPY_COLUMNS_AND_ROWS = 3
_KEPT_PARAMS = ("dbname", "user", "options", "client_encoding", "application_name")
# These variables would make libpq pass the stand-in by, or refuse it.
_OVERRIDES = {
    "PGHOSTADDR": ("hostaddr", ""),
    "PGCHANNELBINDING": ("channel_binding", "disable"),
    "PGREQUIREAUTH": ("require_auth", "none"),
    "PGTARGETSESSIONATTRS": ("target_session_attrs", "any"),
}


class PGresult(Protocol):
    """The part of psycopg's class that is needed here."""

    @property
    def ntuples(self) -> int: ...
    @property
    def nfields(self) -> int: ...
    @property
    def command_status(self) -> bytes | None: ...
    def fname(self, column: int, /) -> bytes | None: ...
    def ftype(self, column: int, /) -> int: ...
    def fformat(self, column: int, /) -> int: ...
    def get_value(self, row: int, column: int, /) -> bytes | None: ...
    def error_field(self, code: int, /) -> bytes | None: ...


def result_of(result: PGresult) -> Result:
    """Stops copying once the rows are too large for any capture."""
    tag = text(result.command_status or b"")
    if not (count := result.nfields):
        return Result(tag) if tag else failure_of(result) or Result()
    each = range(count)
    columns = _columns(tuple(map(result.fname, each)), tuple(map(result.ftype, each)), result.fformat(0))
    rows, size, get_value = [], 0, result.get_value
    for number in range(result.ntuples):
        rows.append(row := data_row(list(map(get_value, repeat(number), each))))
        if (size := size + len(row)) > MAX_PAYLOAD:
            break
    return Result(tag, columns, b"".join(rows))


@lru_cache(maxsize=256)
def _columns(names: tuple[bytes | None, ...], oids: tuple[int, ...], format: int) -> list[Column]:
    pairs = zip(names, oids, strict=True)
    return SharedColumns([{"name": text(name or b""), "oid": oid, "format": format} for name, oid in pairs])


def failure_of(result: PGresult) -> Result | None:
    """None unless it was the server that reported the error."""
    if not result.error_field(ord("C")):
        return None
    fields = (b"%c%b\0" % (code, value) for code in _ERROR_FIELDS if (value := result.error_field(code)))
    return Result(error=b"".join(fields) + b"\0")


def to_stand_in(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters of a connection to the stand-in for the database that `params` name."""
    from neo_agent.postgresql import stand_in  # N never needs it.

    def given(name: str, variable: str) -> str:
        return str(params.get(name) or os.environ.get(variable, ""))

    host, port = given("host", "PGHOST") or given("hostaddr", "PGHOSTADDR"), given("port", "PGPORT") or "5432"
    name = given("dbname", "PGDATABASE") or given("user", "PGUSER") or getpass.getuser()
    folder, own_port = stand_in.address(database_id(host.split(",")[0], port.split(",")[0], name))
    kept = {name: params[name] for name in _KEPT_PARAMS if name in params}
    overridden = {name: value for variable, (name, value) in _OVERRIDES.items() if variable in os.environ}
    return kept | overridden | {"host": folder, "port": own_port}


@cache
def library(path: str) -> ctypes.PyDLL:
    """The libpq that an extension module is linked with. Its functions are called without giving up the GIL."""
    pq = ctypes.PyDLL(path)
    pointer, number, string = ctypes.c_void_p, ctypes.c_int, ctypes.c_char_p
    for name, returns, numbers in [
        ("PQntuples", number, 0),
        ("PQnfields", number, 0),
        ("PQcmdStatus", string, 0),
        ("PQclear", None, 0),
        ("PQresultMemorySize", ctypes.c_size_t, 0),
        ("PQcopyResult", pointer, 1),
        ("PQfname", string, 1),
        ("PQftype", ctypes.c_uint, 1),
        ("PQfformat", number, 1),
        ("PQresultErrorField", string, 1),
        ("PQgetvalue", string, 2),
        ("PQgetisnull", number, 2),
    ]:
        function = getattr(pq, name)
        function.restype, function.argtypes = returns, [pointer, *[number] * numbers]
    return pq


class KeptResult:
    """A copy of a result, which psycopg2 would free at its next statement."""

    def __init__(self, pq: ctypes.PyDLL, pointer: int) -> None:
        self._pq = pq
        self._pointer = pq.PQcopyResult(pointer, _COPY_COLUMNS_AND_ROWS)
        if not self._pointer:
            raise MemoryError

    def __del__(self) -> None:
        self._pq.PQclear(self._pointer)

    def read(self) -> Result:
        return result_of(TextResult(self._pq, self._pointer))


class TextResult:
    """A `PGresult` for psycopg2, which gives only a pointer and always asks for text."""

    def __init__(self, pq: ctypes.PyDLL, pointer: int) -> None:
        self._pq = pq
        self._pointer = pointer
        self.ntuples: int = pq.PQntuples(pointer)
        self.nfields: int = pq.PQnfields(pointer)
        self.command_status: bytes | None = pq.PQcmdStatus(pointer)

    def fname(self, column: int) -> Any:
        return self._pq.PQfname(self._pointer, column)

    def ftype(self, column: int) -> Any:
        return self._pq.PQftype(self._pointer, column)

    def fformat(self, column: int) -> Any:
        return self._pq.PQfformat(self._pointer, column)

    def get_value(self, row: int, column: int) -> Any:
        value = self._pq.PQgetvalue(self._pointer, row, column)
        return value if value or not self._pq.PQgetisnull(self._pointer, row, column) else None

    def error_field(self, code: int) -> Any:
        return self._pq.PQresultErrorField(self._pointer, code)
