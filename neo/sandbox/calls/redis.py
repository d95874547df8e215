"""Describes a Redis command. Its values have the shape of a query's, with the first word of the key as the table."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from neo.record import Operation
from neo.sandbox.calls.values import SECRET, Described, hidden, readable, to_bytes

_MAX_ARGUMENTS = 200
_COMMAND = re.compile(r"[A-Z][A-Z._]{1,30}")
# Django's cache puts ":1:" before a key. A word counts only if a separator follows, since the rest may be a value.
_KEY_PREFIX = re.compile(r"(?::\d{1,3}:)?((?>[A-Za-z_-]{1,30}\.){2,5}|[A-Za-z_-]{1,30}:)")
_NUMBER = re.compile(r"-?\d{1,20}(?:\.\d{1,20})?")
_WITH_FIELDS = ("HSET", "HMSET", "HSETNX", "HINCRBY", "HINCRBYFLOAT")
_WITHOUT_KEY = ("AUTH", "HELLO", "CLIENT", "CONFIG", "EVAL", "EVALSHA", "SCRIPT", "ACL")
_WITH_LIFETIME = ("SET", "SETEX", "PSETEX", "EXPIRE", "PEXPIRE")
_EXPIRIES = ("EX", "PX", "EXAT", "PXAT")
_FLAGS = ("NX", "XX", "GT", "LT", "GET", "KEEPTTL")
_READS = re.compile(
    r"M?GET|H(GET|MGET|GETALL|KEYS|VALS|LEN|EXISTS)|EXISTS|P?TTL|TYPE|STRLEN|[HSZ]?SCAN|KEYS|L(LEN|RANGE|INDEX)"
    r"|S(M?ISMEMBER|MEMBERS|CARD)|Z(CARD|COUNT|SCORE|(REV)?RANK|(REV)?RANGE(BYSCORE)?)|MULTI|EXEC|(UN)?WATCH|PING"
)


def is_redis_read(verb: str) -> bool:
    """A pipeline is a write as a whole, so this tells which of its commands are not."""
    return _READS.fullmatch(verb) is not None


def describe_command(command: Sequence[object]) -> Described:
    verb = to_bytes(command[0]).decode("latin-1").upper().partition(" ")[0]
    if not _COMMAND.fullmatch(verb):
        verb = "COMMAND"
    arguments = [to_bytes(argument) for argument in command[1:]]
    if not arguments:
        return Described(Operation(verb), [])
    if verb in (*_WITHOUT_KEY, "COMMAND"):
        return Described(Operation(verb), [{"where": {"": hidden(arguments)}}])
    key, *rest = arguments
    prefix = _KEY_PREFIX.match(key.decode("latin-1"))
    pattern = f"{prefix[1] if prefix else ''}*"
    # The key may be a session's, so only its pattern stays readable. Masking reads that too.
    row = {"keys": pattern, "where": {"": {"key": hidden(key)}}}
    if not rest:
        return Described(Operation(verb), [row])
    tables = {pattern.rstrip("*:."): (named := _named(verb, rest))}
    # Masking hides all that is under a name such as "session", but a key's lifetime is no secret.
    if verb in _WITH_LIFETIME and _NUMBER.fullmatch(str(named.get("expiry"))):
        tables.setdefault("", {})["expiry"] = named.pop("expiry")
    return Described(Operation(verb), [{**row, "set": tables}])


def _named(verb: str, arguments: list[bytes]) -> dict[str, Any]:
    if len(arguments) > _MAX_ARGUMENTS:
        return {"value": hidden(arguments)}
    if verb in _WITH_FIELDS:
        pairs = zip(arguments[::2], arguments[1::2], strict=False)
        fields = {field.decode("latin-1"): readable(value) for field, value in pairs}
        # The fields of some hashes are values, such as user names.
        if all(re.fullmatch("[a-z_]{1,40}", field) for field in fields):
            return fields
    named: dict[str, Any] = {}
    if verb in ("SETEX", "PSETEX", "EXPIRE", "PEXPIRE"):
        named["expiry"], arguments = readable(arguments[0]), arguments[1:]
    values: list[Any] = []
    remaining = iter(arguments)
    for argument in remaining:
        word = argument[:8].decode("latin-1").upper()
        if values and word in _EXPIRIES:
            named["expiry"] = readable(next(remaining, None))
        elif values and word in _FLAGS:
            named[word] = True
        else:
            values.append(_unnamed(argument))
    return {"value": values[0] if len(values) == 1 else values, **named} if values else named


def _unnamed(argument: bytes) -> Any:
    """A number and JSON stay readable. Nothing says what any other text is."""
    value = readable(argument)
    is_text = not isinstance(value, msgspec.Raw | dict) and not _NUMBER.fullmatch(value)
    return {SECRET: value} if is_text else value
