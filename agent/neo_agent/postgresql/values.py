"""Writes parameters as PostgreSQL's text, whichever way a driver sent them. Calls are matched in that form."""

import json
import re
import struct
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from ipaddress import ip_address
from uuid import UUID

from neo_agent.postgresql.wire import BINARY, Query, Reader, each_format, text

BOOL, INT8, INT2, INT4, TEXT_OID, OID, UUID_OID = 16, 20, 21, 23, 25, 26, 2950
INTEGER_SIZES = {INT2: 2, INT4: 4, INT8: 8}
# No type has this number. It stands for the type of a parameter that only the server could tell.
ANY_OID = 0xFFFFFF00

_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_QUOTED = re.compile(r" ?(E?)'([^']*(?>''[^']*)*)'(?>::[\w \".\[\]]+)?")
_NEEDS_QUOTES = re.compile(r'[{},"\\\s]|^$|^null$', re.IGNORECASE)
_RANGE_ELEMENTS = {3904: INT4, 3906: 1700, 3908: 1114, 3910: 1184, 3912: 1082, 3926: INT8}


def params_of(query: Query) -> list[str | None]:
    count = len(query.values)
    oids = [*query.oids, *[0] * count]
    return [
        None if value is None else from_binary(value, oid) if format == BINARY else text(value)
        for value, oid, format in zip(query.values, oids, each_format(query.formats, count), strict=False)
    ]


def from_literal(literal: bytes) -> str | None:
    """The value of a literal that a driver wrote into a statement. An expression, such as ARRAY[1], stays as it is."""
    written = text(literal)
    if "'" not in written:
        return None if written == "NULL" else written.strip()
    if not (quoted := _QUOTED.fullmatch(written)):
        return written
    value = quoted[2].replace("''", "'")
    return value.replace("\\\\", "\\") if quoted[1] else value


def from_python(value: object) -> str:
    """Agrees with `from_binary` on the same value."""
    match value:
        case bool():
            return "true" if value else "false"
        case bytes() | bytearray() | memoryview():
            return "\\x" + value.hex()
        case datetime() if value.tzinfo:
            return str(value.astimezone(UTC))
        case Decimal():
            return f"{value:f}"
        case timedelta():
            return _interval(0, value.days, value.seconds * 1_000_000 + value.microseconds)
        case dict():
            return json.dumps(value, default=str)
        case list() | tuple():
            return "{" + ",".join(map(_element, value)) + "}"
    return str(value)


def _element(value: object) -> str:
    if value is None:
        return "NULL"
    written = from_python(value)
    if isinstance(value, list | tuple) or not _NEEDS_QUOTES.search(written):
        return written
    return '"' + written.replace("\\", "\\\\").replace('"', '\\"') + '"'


def from_binary(value: bytes, oid: int) -> str:
    """A value that cannot be read is written in hex, so that two values never get the same text."""
    try:
        if decode := _DECODERS.get(oid):
            return from_python(decode(value))
        if oid in _RANGE_ELEMENTS:
            return _range(value, _RANGE_ELEMENTS[oid])
        # Every type of array has a number of its own. An array starts with a zero byte, and no text does.
        return from_python(_array(value)) if b"\0" in value else value.decode()
    except (ValueError, OverflowError, struct.error):
        return from_python(value)


def _integer(value: bytes) -> int:
    return int.from_bytes(value, signed=True)


def _moment(value: bytes) -> datetime:
    return _EPOCH + timedelta(microseconds=_integer(value))


def _day(value: bytes) -> date:
    return _EPOCH.date() + timedelta(days=_integer(value))


def _time(value: bytes) -> time:
    return _moment(value).time()


def _interval(months: int, days: int, microseconds: int) -> str:
    return f"{months} mons {days} days {Decimal(microseconds) / 1_000_000:f} seconds"


def _numeric(value: bytes) -> str:
    count, weight, sign, scale = struct.unpack_from(">HhHH", value)
    if sign not in (0, 0x4000):
        return {0xD000: "Infinity", 0xF000: "-Infinity"}.get(sign, "NaN")
    digits = "".join(f"{group:04}" for group in struct.unpack_from(f">{count}H", value, 8)) or "0"
    number = Decimal(f"{'-' if sign else ''}{digits}E{4 * (weight + 1 - count)}")
    return f"{number:.{scale}f}"


def _address(value: bytes) -> str:
    address = ip_address(value[4:])
    return str(address) if value[1] == address.max_prefixlen else f"{address}/{value[1]}"


def _range(value: bytes, oid: int) -> str:
    reader = Reader(value)
    flags = reader.number(1)
    if flags & 1:
        return "empty"
    lower, upper = ("" if flags & endless else from_binary(reader.value() or b"", oid) for endless in (8, 16))
    return f"{'[' if flags & 2 else '('}{lower},{upper}{']' if flags & 4 else ')'}"


def _array(value: bytes) -> list[object]:
    reader = Reader(value)
    depth, has_nulls, oid = reader.number(4), reader.number(4), reader.number(4)
    if depth > 6 or has_nulls > 1:
        raise ValueError("This is no array.")
    sizes = [reader.number(8) >> 32 for _ in range(depth)]
    if 0 in sizes:
        raise ValueError("This is no array.")

    def read(sizes: list[int]) -> list[object]:
        if len(sizes) > 1:
            return [read(sizes[1:]) for _ in range(sizes[0])]
        cells = (reader.value() for _ in range(sizes[0]))
        return [None if cell is None else from_binary(cell, oid) for cell in cells]

    elements = read(sizes) if sizes else []
    if not reader.is_at_end:
        raise ValueError("This is no array.")
    return elements


_DECODERS: dict[int, Callable[[bytes], object]] = {
    BOOL: lambda value: value != b"\0",
    17: bytes,
    **dict.fromkeys(INTEGER_SIZES, _integer),
    OID: int.from_bytes,
    650: _address,
    700: lambda value: struct.unpack(">f", value)[0],
    701: lambda value: struct.unpack(">d", value)[0],
    869: _address,
    1082: _day,
    1083: _time,
    1114: lambda value: _moment(value).replace(tzinfo=None),
    1184: _moment,
    1186: lambda value: _interval(*reversed(struct.unpack(">qii", value))),
    1700: _numeric,
    UUID_OID: lambda value: UUID(bytes=value),
    3802: lambda value: value[1:].decode(),  # jsonb starts with the version of its format.
}
