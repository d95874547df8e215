"""Reading JSON exactly. Equal numbers become the same Python value, however they were written, and no others do."""

import json
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any

import msgspec

from neo.comparators.core.limits import MAX_JSON_VALUES, Unfit, too_deep
from neo.mask_token import TOKEN

# One object each, since NaN equals itself only by identity.
_CONSTANTS = {name: Decimal(name) for name in ("NaN", "Infinity", "-Infinity")}
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
_EXACT_CHARS = 15
_MAX_NUMBER_CHARS = 4_300
_MAX_WHOLE_DIGITS = 400


@lru_cache(maxsize=8192)  # The sides of a pair hold mostly the same numbers.
def _number(text: str) -> int | float | Decimal:
    if len(text) > _MAX_NUMBER_CHARS:
        raise ValueError("too many digits")
    rounded = float(text)
    if len(text) <= _EXACT_CHARS and 1e-300 < abs(rounded) < 1e15:
        return int(rounded) if rounded.is_integer() else rounded
    exact = Decimal(text)
    if exact.is_zero() or (exact.adjusted() < _MAX_WHOLE_DIGITS and exact == exact.to_integral_value()):
        return int(exact)
    return rounded if Decimal(repr(rounded)) == exact else _LongDecimal(text)


class _LongDecimal(Decimal):
    """More digits than a float holds. A float stands for its shortest spelling, so the two are never equal."""

    def __eq__(self, other: object) -> bool:
        return not isinstance(other, float) and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = Decimal.__hash__


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers disagree on a repeated key, so the values that the last one hides are kept too."""
    members: dict[str, Any] = {}
    hidden: dict[str, list[Any]] = {}
    for key, value in pairs:
        if key in members:
            hidden.setdefault(f"{key} (repeated)", []).append(members[key])
        members[key] = value
    return members | hidden if hidden else members


_FAST = msgspec.json.Decoder(float_hook=_number)
_THOROUGH = json.JSONDecoder(parse_float=_number, parse_constant=_CONSTANTS.__getitem__, object_pairs_hook=_members)
_PLAIN = msgspec.json.Encoder(decimal_format="number", enc_hook=Decimal)
_SORTED = msgspec.json.Encoder(decimal_format="number", enc_hook=Decimal, order="sorted")


def read_json(text: str) -> Any:
    _check_size(text)
    try:
        value = _FAST.decode(text)
        # A member that was lost to a repeated key took its colon with it.
        if _PLAIN.encode(value).count(b":") == text.count(":") and "\\u003a" not in text and "\\u003A" not in text:
            return value
    except (ValueError, InvalidOperation, RecursionError):
        pass
    try:
        return _THOROUGH.decode(text)
    except RecursionError:
        raise too_deep() from None
    except (ValueError, InvalidOperation):
        raise Unfit("not valid JSON") from None


def read_json_lines(text: str) -> list[Any]:
    _check_size(text)
    return [read_json(line) for line in text.replace("\x1e", "").split("\n") if line.strip()]


def _check_size(text: str) -> None:
    if len(text) > MAX_JSON_VALUES and text.count(",") + text.count("[") > MAX_JSON_VALUES:
        raise Unfit(f"over {MAX_JSON_VALUES:,} values")


def read_json_start(text: str) -> tuple[Any, int] | None:
    """The value that the text begins with, and its length."""
    try:
        return _THOROUGH.raw_decode(text)
    except (ValueError, InvalidOperation, RecursionError):
        return None


def canonical(value: Any) -> bytes:
    """The same bytes for equal values, and for no others. Unlike `==`, it tells `true` from `1`."""
    return written(value, _SORTED)


def written(value: Any, encoder: msgspec.json.Encoder = _PLAIN) -> bytes:
    """Faster than `canonical`, but the order of members shows."""
    try:
        return encoder.encode(value)
    except ValueError:  # A lone surrogate, or NaN.
        return json.dumps(value, sort_keys=True, default=repr).encode()


def type_of(value: Any) -> str:
    """A token has the type of the value that it stands for."""
    if isinstance(value, str) and value.startswith("neo_") and (token := TOKEN.fullmatch(value)):
        return token["type"]
    return _TYPES.get(type(value), "number")
