"""Converts a TOML table to a typed value, with errors that name the key."""

import difflib
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
from msgspec import inspect


class Table(msgspec.Struct, frozen=True):
    """A table of the rules file. `__post_init__` raises ValueError for an invalid value."""


T = TypeVar("T", bound=Table)


def convert(data: dict[str, Any], table: type[T]) -> T:
    try:
        return msgspec.convert(_normalize(data, inspect.type_info(table), ""), table, strict=False)
    except msgspec.ValidationError as error:
        cause, _, key_path = str(error).rpartition(" - at `$.")
        raise ValueError(f"{key_path.rstrip('`')}: {cause[:1].lower()}{cause[1:]}" if cause else str(error)) from error


def _normalize(value: Any, expected: inspect.Type, key_path: str) -> Any:
    """Normalize the spelling of keys, and wrap a single item in a list where a list is expected."""
    if isinstance(expected, inspect.UnionType):
        choices = [choice for choice in expected.types if not isinstance(choice, inspect.NoneType)]
        return _normalize(value, choices[0], key_path) if len(choices) == 1 else value
    if isinstance(expected, inspect.CollectionType):
        items = value if isinstance(value, list) else [value]
        return [_normalize(item, expected.item_type, f"{key_path}[{index}]") for index, item in enumerate(items)]
    if isinstance(expected, inspect.DictType) and isinstance(value, dict):
        return dict(_with_dotted_keys(value))
    if isinstance(expected, inspect.StructType) and isinstance(value, dict):
        return _normalize_table(value, {field.encode_name: field.type for field in expected.fields}, key_path)
    return value


def _with_dotted_keys(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads the key `next.internal`, without quotes, as one table in another."""
    for key, value in table.items():
        is_table = isinstance(value, dict) and value
        yield from _with_dotted_keys(value, f"{prefix}{key}.") if is_table else [(prefix + key, value)]


def _normalize_table(table: dict[str, Any], fields: dict[str, inspect.Type], key_path: str) -> dict[str, Any]:
    normalized = {}
    for raw_key, value in table.items():
        key = raw_key.strip().lower().replace("-", "_")
        where = f" in [{key_path}]" if key_path else ""
        if key not in fields:
            close = difflib.get_close_matches(key, fields, n=1)
            hint = f'did you mean "{close[0]}"?' if close else f"the keys are {', '.join(fields)}"
            raise ValueError(f'unknown key "{raw_key}"{where}: {hint}')
        if key in normalized:
            raise ValueError(f'the key "{key}" appears twice{where}: keep one')
        normalized[key] = _normalize(value, fields[key], f"{key_path}.{key}" if key_path else key)
    return normalized


def toml_value_text(value: str | int | bool) -> str:
    """Return a TOML value as the text that the user typed, whether or not it was quoted."""
    return str(value).lower() if isinstance(value, bool) else str(value)
