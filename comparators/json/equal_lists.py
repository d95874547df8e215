"""Empties the long lists that two JSON texts share, so that neither side has to parse them.

Most of a long reply is a list, and most noise is in the few members beside it. The walk finds the same differences
without such a list, as long as only objects with the same keys lead to it: it never reports or aligns those whole.
"""

import re

import msgspec

from neo.comparators.core.limits import MAX_JSON_VALUES

MIN_BYTES = 1_000
_MAX_DEPTH = 4
_MAX_MEMBERS = 50
_decode_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_BEFORE_VALUE = re.compile(rb'\s*+[{,]\s*+"(?>[^"\\]++|\\.)*+"\s*+:\s*+')


def without_equal_lists(base: str, new: str) -> tuple[str, str]:
    """A text that may be over a limit stays whole, so that it meets the limit."""
    if not all(MIN_BYTES < len(text) <= MAX_JSON_VALUES for text in (base, new)):
        return base, new
    try:
        one, other = _shorten(base.encode(), new.encode(), _MAX_DEPTH)
    except (ValueError, RecursionError):  # The parser says what is wrong with the text, or reads it leniently.
        return base, new
    return one.decode(), other.decode()


def _shorten(base: bytes, new: bytes, depth: int) -> tuple[bytes, bytes]:
    if len(base) < MIN_BYTES:
        return base, new
    if base.startswith(b"[") and base == new:
        return b"[]", b"[]"
    if not (depth and base.startswith(b"{") and new.startswith(b"{")):
        return base, new
    one, other = _decode_members(base), _decode_members(new)
    if len(one) > _MAX_MEMBERS or list(one) != list(other) or not (_has_only(base, one) and _has_only(new, other)):
        return base, new
    members = {key: _shorten(bytes(one[key]), bytes(other[key]), depth - 1) for key in one}
    first, second = ({key: msgspec.Raw(values[side]) for key, values in members.items()} for side in (0, 1))
    return msgspec.json.encode(first), msgspec.json.encode(second)


def _has_only(text: bytes, members: dict[str, msgspec.Raw]) -> bool:
    """Whether the object has no repeated key. Decoding drops all but the last of its values."""
    at = 0
    for value in members.values():
        if not ((before := _BEFORE_VALUE.match(text, at)) and text.startswith(bytes(value), before.end())):
            return False
        at = before.end() + len(value)
    return text[at:].strip() == b"}"
