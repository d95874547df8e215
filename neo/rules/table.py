"""From a TOML table to a typed value, with errors that name the key."""

import difflib
from typing import Any, TypeVar

import msgspec
from msgspec import inspect


class Table(msgspec.Struct, frozen=True):
    """A table of the rules file. `__post_init__` raises ValueError for a value that cannot be meant."""


T = TypeVar("T", bound=Table)


def convert(data: dict[str, Any], table: type[T]) -> T:
    try:
        return msgspec.convert(_tidy(data, inspect.type_info(table), ""), table, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).rpartition(" - at `$.")
        raise ValueError(f"{place.rstrip('`')}: {cause[:1].lower()}{cause[1:]}" if cause else str(error)) from error


def _tidy(value: Any, expected: inspect.Type, place: str) -> Any:
    """The value with keys in their usual spelling, and a list where one item was given for a list."""
    if isinstance(expected, inspect.UnionType):
        choices = [choice for choice in expected.types if not isinstance(choice, inspect.NoneType)]
        return _tidy(value, choices[0], place) if len(choices) == 1 else value
    if isinstance(expected, inspect.CollectionType):
        items = value if isinstance(value, list) else [value]
        return [_tidy(item, expected.item_type, f"{place}[{index}]") for index, item in enumerate(items)]
    if isinstance(expected, inspect.StructType) and isinstance(value, dict):
        return _tidy_table(value, {field.encode_name: field.type for field in expected.fields}, place)
    return value


def _tidy_table(table: dict[str, Any], fields: dict[str, inspect.Type], place: str) -> dict[str, Any]:
    tidied = {}
    for typed, value in table.items():
        key = typed.strip().lower().replace("-", "_")
        where = f" in [{place}]" if place else ""
        if key not in fields:
            close = difflib.get_close_matches(key, fields, n=1)
            hint = f'did you mean "{close[0]}"?' if close else f"the keys are {', '.join(fields)}"
            raise ValueError(f'unknown key "{typed}"{where}: {hint}')
        if key in tidied:
            raise ValueError(f'the key "{key}" stands twice{where}: keep one')
        tidied[key] = _tidy(value, fields[key], f"{place}.{key}" if place else key)
    return tidied
