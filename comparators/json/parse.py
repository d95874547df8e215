"""Parses JSON exactly. Two numbers become equal Python values only if they are equal, however they are written."""

import json
import re
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any

import msgspec

from neo.comparators.core.limits import MAX_JSON_VALUES, CannotCompare, too_deep_error
from neo.mask_token import TOKEN

# Each constant is one shared object, because NaN equals itself only by identity.
_CONSTANTS = {name: Decimal(name) for name in ("NaN", "Infinity", "-Infinity")}
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
_STRING = re.compile(r'"(?>[^"\\]++|\\.)*+"?', re.DOTALL)
_CONSTANT = re.compile(r"[:,\[]\s*+-?(?:NaN|Infinity)\b")
_MAX_EXACT_FLOAT_CHARS = 15
_MAX_NUMBER_CHARS = 4_300
_MAX_WHOLE_DIGITS = 400


@lru_cache(maxsize=8192)  # The sides of a pair hold mostly the same numbers.
def _parse_number(text: str) -> int | float | Decimal:
    if len(text) > _MAX_NUMBER_CHARS:
        raise ValueError("too many digits")
    rounded = float(text)
    if len(text) <= _MAX_EXACT_FLOAT_CHARS and 1e-300 < abs(rounded) < 1e15:
        return int(rounded) if rounded.is_integer() else rounded
    exact = Decimal(text)
    if exact.is_zero() or (exact.adjusted() < _MAX_WHOLE_DIGITS and exact == exact.to_integral_value()):
        return int(exact)
    return rounded if Decimal(repr(rounded)) == exact else _LongDecimal(text)


class _LongDecimal(Decimal):
    """A number with more digits than a float holds. It never equals a float, which stands for its shortest form."""

    def __eq__(self, other: object) -> bool:
        return not isinstance(other, float) and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = Decimal.__hash__


def _keep_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers disagree on a repeated key, so keep the earlier values too, under the key `name (repeated)`."""
    if len(members := dict(pairs)) == len(pairs):
        return members
    members = {}
    hidden: dict[str, list[Any]] = {}
    for key, value in pairs:
        if key in members:
            hidden.setdefault(f"{key} (repeated)", []).append(members[key])
        members[key] = value
    return members | hidden


_FAST_DECODER = msgspec.json.Decoder(float_hook=_parse_number)
_EXACT_DECODER = json.JSONDecoder(
    parse_float=_parse_number, parse_constant=_CONSTANTS.__getitem__, object_pairs_hook=_keep_repeated_keys
)
_PLAIN_ENCODER = msgspec.json.Encoder(decimal_format="number", enc_hook=Decimal)
_SORTED_ENCODER = msgspec.json.Encoder(decimal_format="number", enc_hook=Decimal, order="sorted")


def read_json(text: str) -> Any:
    _check_size(text)
    try:
        value = _FAST_DECODER.decode(text)
        # The fast decoder drops a repeated key. If it did, the encoded value has fewer colons than the text.
        if (
            _PLAIN_ENCODER.encode(value).count(b":") == text.count(":")
            and "\\u003a" not in text
            and "\\u003A" not in text
        ):
            return value
    except (ValueError, InvalidOperation, RecursionError):
        pass
    try:
        return _EXACT_DECODER.decode(text)
    except RecursionError:
        raise too_deep_error() from None
    except (ValueError, InvalidOperation):
        raise CannotCompare("not valid JSON") from None


def read_json_lines(text: str) -> list[Any]:
    _check_size(text)
    return [read_json(line) for line in text.replace("\x1e", "").split("\n") if line.strip()]


def holds_nan(text: str) -> bool:
    """Whether the text has `NaN` or `Infinity` as a value. Python writes and reads these, and most clients do not."""
    return ("NaN" in text or "Infinity" in text) and _CONSTANT.search("[" + _STRING.sub('""', text)) is not None


def _check_size(text: str) -> None:
    if len(text) > MAX_JSON_VALUES and text.count(",") + text.count("[") > MAX_JSON_VALUES:
        raise CannotCompare(f"over {MAX_JSON_VALUES:,} values")


def read_json_start(text: str) -> tuple[Any, int] | None:
    """Parse the JSON value at the start of the text. Return it with its length, or None if there is none."""
    try:
        return _EXACT_DECODER.raw_decode(text)
    except (ValueError, InvalidOperation, RecursionError):
        return None


def encode_canonical(value: Any) -> bytes:
    """Return bytes that are equal only for equal values. Unlike `==`, this tells `true` from `1`."""
    return encode(value, _SORTED_ENCODER)


def encode(value: Any, encoder: msgspec.json.Encoder = _PLAIN_ENCODER) -> bytes:
    """Encode a value. This is faster than `encode_canonical`, but depends on the order of members."""
    try:
        return encoder.encode(value)
    except ValueError:  # A lone surrogate, or NaN.
        return json.dumps(value, sort_keys=True, default=repr).encode()


def type_of(value: Any) -> str:
    """Return the JSON type of a value. A token has the type of the value that it stands for."""
    if isinstance(value, str) and value.startswith("neo_") and (token := TOKEN.fullmatch(value)):
        return token["type"]
    return _TYPES.get(type(value), "number")
