"""redis-py, sync and asyncio. The hook sits on the connection, below the client's pipelines, retries and callbacks.

N keeps each reply as the parser gave it. N+1 never connects, so the greeting of a new connection is no call on either.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import redis
import redis.asyncio

import neo_agent
from neo_agent.hooks import redis_commands
from neo_agent.hooks.calls import Function, give_up, outcome_of, recording_setup, replace, replay_setup
from neo_agent.hooks.redis_commands import NO_REPLY, Command, is_subscription, parse_commands, redis_call
from neo_agent.hooks.values import decode, decode_error, encode
from neo_agent.session import Call, Recording, Replaying, current, using

_SUBSCRIBES = "The request subscribed to a Redis channel, which is not hooked."
_CONNECTING = ("connect", "connect_check_health")
_CHECKS = ("can_read", "can_read_destructive", "check_health")
# The attribute of a connection on N+1 that holds the replies that it has yet to read.
_UNREAD = "_neo_unread"


def install(_: ModuleType) -> None:
    for module, is_async in (redis.connection, False), (redis.asyncio.connection, True):
        connection = getattr(module, "AbstractConnection", module.Connection)
        if neo_agent.sandboxed:
            stand_ins: dict[str, Function] = {
                **dict.fromkeys(_CONNECTING, _connect),
                **dict.fromkeys(_CHECKS, lambda *_, **__: False),
                "send_packed_command": _send,
                "read_response": _read,
                "disconnect": lambda connection, *_, **__: _unread(connection).clear(),
            }
            for name, function in stand_ins.items():
                if hasattr(connection, name):
                    setattr(connection, name, _as_coroutine(function) if is_async else function)
        else:
            wrap = _watch_async if is_async else _watch
            watchers: dict[str, Function] = {
                **dict.fromkeys(_CONNECTING, _recording_connect),
                "send_packed_command": _recording_send,
                "read_response": _recording_read,
            }
            for name, watcher in watchers.items():
                replace(connection, name, wrap(watcher))


def _watch(watcher: Function) -> Function:
    """`watcher` is a context manager around the method. It gives a function, through which the result passes."""

    def wrap(original: Function) -> Function:
        def method(connection: Any, *arguments: Any, **options: Any) -> Any:
            if (session := current()) is None:
                return original(connection, *arguments, **options)
            with watcher(session, connection, *arguments, **options) as keep:
                return keep(original(connection, *arguments, **options))

        return method

    return wrap


def _watch_async(watcher: Function) -> Function:
    def wrap(original: Function) -> Function:
        async def method(connection: Any, *arguments: Any, **options: Any) -> Any:
            if (session := current()) is None:
                return await original(connection, *arguments, **options)
            with watcher(session, connection, *arguments, **options) as keep:
                return keep(await original(connection, *arguments, **options))

        return method

    return wrap


def _unchanged(result: Any) -> Any:
    return result


def _awaited(session: Recording, connection: object) -> deque[Call]:
    """The call of each reply that this connection has yet to read."""
    calls: deque[Call] = session.state.setdefault((_awaited, id(connection)), deque())
    return calls


@contextmanager
def _recording_connect(session: Recording, *_: Any, **__: Any) -> Iterator[Function]:
    with recording_setup(session, "redis", "connect"):
        yield _unchanged


@contextmanager
def _recording_send(session: Recording, connection: Any, command: Any = (), *_: Any, **__: Any) -> Iterator[Function]:
    call, commands = Call("redis", {}), []
    with session.guard:
        pieces = _pieces(command)
        if session.reserve(sum(map(len, pieces))):
            commands = parse_commands(b"".join(pieces))
            session.add(call := redis_call(commands))
        if is_subscription(commands):
            session.lose("unhooked", _SUBSCRIBES)
    with outcome_of(session, call), using(None):
        yield _unchanged
    call.answer = {"replies": [], "protocol": _protocol(connection)}
    _awaited(session, connection).extend([call] * len(commands))


def _pieces(packed: Any) -> list[bytes]:
    if not isinstance(packed, str | bytes | list | tuple):
        raise TypeError("An iterator cannot be read twice.")
    pieces = [packed] if isinstance(packed, str | bytes) else packed
    return [piece.encode() if isinstance(piece, str) else piece for piece in pieces]


def _protocol(connection: object) -> str:
    return str(getattr(connection, "protocol", 2))


@contextmanager
def _recording_read(session: Recording, connection: Any, *_: Any, **options: Any) -> Iterator[Function]:
    awaited = _awaited(session, connection)
    if not awaited or options.get("push_request"):
        yield _unchanged
        return
    call = awaited.popleft()

    def keep(reply: Any) -> Any:
        with session.guard:
            if session.reserve(_size(reply)) and call.answer:
                call.answer["replies"].append(encode(reply))
        return reply

    try:
        with outcome_of(session, call), using(None):
            yield keep
    except redis.ResponseError as error:
        call.error = None  # The server's error is a reply like any other, and more may follow.
        keep(error)
        raise
    except BaseException:
        awaited.clear()
        raise


def _size(reply: object) -> int:
    if isinstance(reply, dict):
        return sum(map(_size, reply.items()))
    if isinstance(reply, list | tuple | set):
        return sum(map(_size, reply))
    return 16 + (len(reply) if isinstance(reply, bytes | str) else 0)


def _as_coroutine(function: Function) -> Function:
    async def method(*arguments: Any, **options: Any) -> Any:
        return function(*arguments, **options)

    return method


def _unread(connection: object) -> deque[Any]:
    replies: deque[Any] = vars(connection).setdefault(_UNREAD, deque())
    return replies


def _connect(*_: Any, **__: Any) -> None:
    if isinstance(session := current(), Replaying):
        replay_setup(session, "redis", "connect")


def _send(connection: Any, command: Any, *_: Any, **__: Any) -> None:
    commands = parse_commands(b"".join(_pieces(command)))
    session = current()
    if isinstance(session, Replaying):
        _unread(connection).extend(_recorded_replies(session, connection, commands))
        return
    results = [None if each[0] == b"EXEC" else redis_commands.reply_outside_requests(each) for each in commands]
    if NO_REPLY in results:
        raise redis.ConnectionError("Neo's sandbox has no Redis outside a request.")
    _unread(connection).extend(redis_commands.wire_replies(commands, results))


def _recorded_replies(session: Replaying, connection: Any, commands: list[Command]) -> list[Any]:
    if is_subscription(commands):
        give_up(session, _SUBSCRIBES)
    recorded = redis_commands.match(session, call := redis_call(commands))
    call.error = recorded.error
    if recorded.answer is None and recorded.error:
        raise decode_error(recorded.error)
    answer = recorded.answer or {"replies": [], "protocol": None}
    # From version 8, a client that was given no protocol takes RESP2 if its greeting shows that it must.
    if answer["protocol"] == "2" and not getattr(connection, "_protocol_specified_explicitly", True):
        connection.protocol, connection._resp2_fallback = 2, True
    if answer["protocol"] not in (None, _protocol(connection)):
        give_up(session, "The builds speak different versions of Redis's protocol, whose replies differ in shape.")
    if not recorded.error and len(answer["replies"]) < len(commands):
        give_up(session, "N was still waiting for Redis when its request ended.")
    return [*answer["replies"], *([{"error": recorded.error}] if recorded.error else [])]


def _read(connection: Any, disable_decoding: bool = False, *_: Any, **__: Any) -> Any:
    def as_configured(text: bytes | str) -> Any:
        raw = connection.encoder.encode(text)
        return raw if disable_decoding else connection.encoder.decode(raw)

    if not (unread := _unread(connection)):
        raise redis.ConnectionError("Neo's sandbox has no reply from Redis to give.")
    if isinstance(reply := decode(unread.popleft(), as_configured), Exception):
        raise reply
    return reply
