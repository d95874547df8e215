"""What a Redis command means, and which of N's replies answers it. This file does not import redis-py.

A call is what a client sends at once: one command, or a pipeline. Its answer has one reply for each command.
"""

import hashlib
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from neo_agent.hooks.calls import Unanswered
from neo_agent.session import Call, Replaying

Command = list[bytes]

_READS = re.compile(
    rb"M?GET|GET(BIT|RANGE)|STRLEN|EXISTS|TYPE|DUMP|KEYS|RANDOMKEY|DBSIZE|P?(TTL|EXPIRETIME)|[HSZ]?SCAN|\w+_RO"
    rb"|BIT(COUNT|POS)|PFCOUNT|H(M?GET|GETALL|KEYS|VALS|LEN|STRLEN|EXISTS|RANDFIELD|P?TTL)|L(LEN|RANGE|INDEX|POS|CS)"
    rb"|S(M?ISMEMBER|MEMBERS|CARD|RANDMEMBER)|[SZ](DIFF|INTER|INTERCARD|UNION)|GEO(DIST|HASH|POS|SEARCH)"
    rb"|Z(CARD|(LEX)?COUNT|M?SCORE|RANDMEMBER|(REV)?(RANK|RANGE(BYSCORE|BYLEX)?))|X(LEN|(REV)?RANGE|READ|INFO|PENDING)"
    rb"|JSON\.(M?GET|TYPE)|FT\.(SEARCH|AGGREGATE|INFO)|INFO|TIME|ECHO|OBJECT|MEMORY|COMMAND|PUBSUB|ROLE"
    rb"|MULTI|EXEC|DISCARD|(UN)?WATCH|PING|SELECT|CLIENT|AUTH"
)
_SCRIPTS = (b"EVAL", b"EVALSHA", b"FCALL")
# Commands that write the same thing and have the same kind of reply.
_FAMILIES = {b"SETEX": b"SET", b"PSETEX": b"SET", b"UNLINK": b"DEL", b"EVALSHA": b"EVAL", b"INCR": b"INCRBY"} | (
    dict.fromkeys([b"PEXPIRE", b"EXPIREAT", b"PEXPIREAT"], b"EXPIRE")
)
# The replies of writes that only say that they were done. Any other reply, such as INCR's or LPOP's, is data.
_ACKNOWLEDGEMENTS: dict[bytes, Any] = {
    **dict.fromkeys(b"SET MSET HMSET LSET LTRIM RENAME FLUSHDB FLUSHALL JSON.SET".split(), b"OK"),
    **dict.fromkeys(b"DEL EXPIRE PERSIST SETNX HSET HSETNX HDEL SADD SREM ZADD ZREM LPUSH RPUSH LREM".split(), 1),
    **dict.fromkeys(b"PFADD GEOADD".split(), 1),
    **dict.fromkeys(b"PUBLISH SETBIT XACK XDEL XTRIM ZREMRANGEBYSCORE ZREMRANGEBYRANK".split(), 0),
    b"XADD": b"0-1",
    # These have nothing to do with data.
    **dict.fromkeys(b"MULTI DISCARD WATCH UNWATCH SELECT AUTH".split(), b"OK"),
    b"PING": b"PONG",
}
NO_REPLY = object()


def parse_commands(packed: bytes) -> list[Command]:
    commands, position = [], 0

    def read_number() -> int:
        nonlocal position
        start, position = position + 1, packed.index(b"\r\n", position) + 2
        return int(packed[start:position])

    while position < len(packed):
        command = []
        for _ in range(read_number()):
            size = read_number()
            command.append(packed[position : position + size])
            position += size + 2
        commands.append([command[0].upper(), *command[1:]])
    return commands


def redis_call(commands: list[Command]) -> Call:
    # Whether a client must load a script or ping depends on the server's and the process's past, not on the build.
    verbs = {command[0] for command in commands}
    is_setup = verbs <= {b"SCRIPT", b"PING"}
    is_write = not is_setup and not all(map(_READS.fullmatch, verbs))
    return Call("redis", {"commands": commands}, is_write=is_write, is_setup=is_setup)


def is_subscription(commands: list[Command]) -> bool:
    return any(command[0] in (b"SUBSCRIBE", b"PSUBSCRIBE", b"SSUBSCRIBE", b"MONITOR") for command in commands)


def made_up_reply(command: Command) -> Any:
    """A reply that tells the application nothing but that its command was done, or NO_REPLY."""
    verb, words = command[0], [word.upper() for word in command[1:] if len(word) < 8]
    if verb == b"SCRIPT" and words[:1] == [b"LOAD"]:
        return hashlib.sha1(command[2], usedforsecurity=False).hexdigest().encode()
    if verb == b"SCRIPT" and words[:1] == [b"EXISTS"]:
        return [1] * len(command[2:])
    if (verb == b"SET" and b"GET" in words) or (verb == b"ZADD" and b"INCR" in words):
        return NO_REPLY
    return _ACKNOWLEDGEMENTS.get(_FAMILIES.get(verb, verb), NO_REPLY)


def reply_outside_requests(command: Command) -> Any:
    """Start-up code and background threads see an empty cache that keeps nothing."""
    empty = {b"GET": None, b"HGET": None, b"EXISTS": 0, b"MGET": [None] * len(command[1:])}
    return empty.get(command[0], made_up_reply(command))


def wire_replies(commands: list[Command], results: list[Any]) -> list[Any]:
    """Inside MULTI a command's reply is QUEUED, and its result comes in the reply to EXEC."""
    replies: list[Any] = []
    queued: list[Any] | None = None
    for command, result in zip(commands, results, strict=True):
        if command[0] == b"EXEC":
            result, queued = queued, None
        elif queued is not None:
            queued.append(result)
            result = b"QUEUED"
        elif command[0] == b"MULTI":
            queued = []
        replies.append(result)
    return replies


def match(session: Replaying, call: Call) -> Call:
    """Adds the call, and returns a call with its answer: one of N's, or one pieced together from them."""
    if recorded := session.match(call, _commands, _targets if call.is_write else None):
        return recorded
    with session.lock:
        return _piece_together(session, call)


def _commands(call: Call) -> Hashable:
    return tuple(map(tuple, call.ask.get("commands", ()))) or None


def _targets(call: Call) -> Hashable:
    return tuple(map(_target, call.ask.get("commands", ()))) or None


def _target(command: Command) -> Hashable:
    """All of a read. Of a write, its kind and its keys."""
    verb = command[0]
    if _READS.fullmatch(verb):
        return tuple(command)
    if verb in _SCRIPTS and command[2:] and command[2].isdigit():
        keys = command[3 : 3 + int(command[2])]
    else:
        keys = command[1::2] if verb == b"MSET" else command[1:2]
    return _FAMILIES.get(verb, verb), made_up_reply(command) is NO_REPLY, *keys


@dataclass(slots=True)
class _Result:
    """What one of N's commands gave."""

    index: int
    value: Any
    is_used: bool = False


def _piece_together(session: Replaying, call: Call) -> Call:
    """Answers command by command, for a build that groups its commands in other pipelines or has more writes."""
    commands: list[Command] = call.ask["commands"]
    if (by_target := session.state.get(_piece_together)) is None:
        by_target = session.state[_piece_together] = {}
        for index, recorded in enumerate(session.recorded):
            for command, value in _results(recorded):
                by_target.setdefault(_target(command), []).append(_Result(index, value))
    # A call of N that has answered one of N+1's whole has nothing left to give.
    opened: set[int] = session.state.setdefault(_Result, set())
    has_candidates = any(_target(command) in by_target for command in commands)
    spent = {each.matched for each in session.calls} - opened if has_candidates else set()
    results, is_made_up, protocol = [], False, None
    for command in commands:
        candidates = by_target.get(_target(command), ())
        if found := next((each for each in candidates if not each.is_used and each.index not in spent), None):
            found.is_used, recorded = True, session.recorded[found.index]
            if found.index not in opened:
                opened.add(found.index)
                session.take(recorded, _commands)
            call.matched = found.index if call.matched is None else call.matched
            protocol = (recorded.answer or {}).get("protocol")
            results.append(found.value)
        elif (reply := None if command[0] == b"EXEC" else made_up_reply(command)) is not NO_REPLY:
            is_made_up |= not _READS.fullmatch(command[0])
            results.append(reply)
        else:
            call.matched = None
            raise Unanswered(f"this Redis {command[0].decode('latin-1')}")
    call.source = "made_up" if is_made_up or call.matched is None else "similar" if call.is_write else "same"
    return Call("redis", call.ask, answer={"replies": wire_replies(commands, results), "protocol": protocol})


def _results(call: Call) -> Iterator[tuple[Command, Any]]:
    if call.kind != "redis" or not call.answer:
        return
    queued: list[Command] | None = None
    for command, reply in zip(call.ask["commands"], call.answer["replies"], strict=False):
        if command[0] == b"MULTI":
            queued = []
        elif queued is None:
            yield command, reply
        elif command[0] == b"EXEC":
            yield from zip(queued, reply if isinstance(reply, list) else (), strict=False)
            queued = None
        else:
            queued.append(command)
