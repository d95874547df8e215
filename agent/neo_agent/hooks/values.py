"""Writes Python's plain values and exceptions in a capture's types, and reads them back without pickle."""

import math
import sys
from collections.abc import Callable
from enum import Enum
from typing import Any

_COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set}
# The fields of OSError are not in its __dict__.
_OS_FIELDS = ("errno", "strerror")
_MAX_DEPTH = 32


def encode(value: object, depth: int = 0) -> Any:
    """An object of any other type, such as the connection that an exception refers to, becomes None."""
    if isinstance(value, Enum):
        return {"enum": _name_of(type(value)), "member": value.name}
    if value is None or isinstance(value, bytes | str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": repr(value)}
    if depth > _MAX_DEPTH:
        return None
    if isinstance(value, list):
        return [encode(each, depth + 1) for each in value]
    if isinstance(value, tuple | set):
        return {"tuple" if isinstance(value, tuple) else "set": encode(list(value), depth)}
    if isinstance(value, dict):
        return {"dict": [encode(list(item), depth) for item in value.items()]}
    return {"error": encode_error(value, depth + 1)} if isinstance(value, Exception) else None


def decode(value: Any, text: Callable[[bytes | str], object] | None = None) -> Any:
    """`text` converts each string that is not inside an exception."""
    match value:
        case bytes() | str() if text:
            return text(value)
        case list():
            return [decode(each, text) for each in value]
        case {"float": number}:
            return float(number)
        case {"enum": name, "member": member}:
            kind = _class_named(name, Enum)
            return kind.__members__.get(member) if kind is not None else None
        case {"dict": items}:
            return dict(decode(items, text))
        case {"error": error}:
            return decode_error(error)
        case dict():
            ((name, members),) = value.items()
            return _COLLECTIONS[name](decode(members, text))
    return value


def encode_error(error: Exception, depth: int = 0) -> dict[str, Any]:
    attributes = vars(error) | {name: getattr(error, name) for name in _OS_FIELDS if isinstance(error, OSError)}
    # An argument that cannot be carried is often quoted by the message, so its text stands in for it.
    arguments = [encode(each, depth + 1) for each in error.args]
    return {
        "type": _name_of(type(error)),
        "message": str(error),
        "args": [
            str(each) if encoded is None and each is not None else encoded
            for each, encoded in zip(error.args, arguments, strict=True)
        ],
        "attributes": {
            name: encode(each, depth + 1) for name, each in attributes.items() if each or name not in _OS_FIELDS
        },
    }


def decode_error(encoded: dict[str, Any]) -> Exception:
    """Imports nothing, and calls no constructor of the named class. An unknown class gives a RuntimeError."""
    if (kind := _class_named(encoded["type"], Exception)) is None:
        return RuntimeError(f"{encoded['type']}: {encoded['message']}")
    arguments = tuple(decode(encoded["args"]))
    error: Exception = kind.__new__(kind, *arguments)
    error.args = arguments
    for attribute, value in encoded["attributes"].items():
        setattr(error, attribute, decode(value))
    return error


def _name_of(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _class_named(name: str, base: type) -> Any:
    module, _, attribute = name.rpartition(".")
    kind = getattr(sys.modules.get(module), attribute, None)
    return kind if isinstance(kind, type) and issubclass(kind, base) else None
