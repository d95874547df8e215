"""redis-py, sync and asyncio. The hook sits on the connection, below the client's pipelines, retries and callbacks.

N keeps each reply as the parser gave it. N+1 never connects, so the greeting of a new connection is no call on either.
"""

from collections import deque
from types import ModuleType
from typing import Any

import redis
import redis.asyncio

import neo_agent
from neo_agent.hooks import redis_commands
from neo_agent.hooks.calls import Function, give_up, note_end, note_error, replace, replay_setup, setup_call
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
            for name in _CONNECTING:
                replace(connection, name, wrap(_Connecting))
            replace(connection, "send_packed_command", wrap(_Sending))
            replace(connection, "read_response", wrap(_Reading))


class _Step:
    """One method of a connection as N runs it. This is the hot path, so it has no generator's context managers."""

    __slots__ = ("call", "connection", "session")

    def __init__(self, session: Recording, connection: Any) -> None:
        self.session, self.connection = session, connection
        self.call: Call

    def begin(self, *arguments: Any, **options: Any) -> bool:
        """Whether there is anything to record."""
        raise NotImplementedError

    def succeed(self, result: Any) -> None:
        pass

    def fail(self, error: BaseException) -> None:
        note_error(self.session, self.call, error)
        self.awaited().clear()

    def awaited(self) -> deque[Call]:
        """The call of each reply that this connection has yet to read."""
        calls: deque[Call] | None = self.session.state.get(key := (_Step, id(self.connection)))
        if calls is None:
            calls = self.session.state[key] = deque()
        return calls


class _Connecting(_Step):
    __slots__ = ()

    def begin(self, *arguments: Any, **options: Any) -> bool:
        # A pool asks for this before every command.
        return not (getattr(self.connection, "_sock", None) or getattr(self.connection, "_writer", None))

    def fail(self, error: BaseException) -> None:
        self.session.add(call := setup_call("redis", "connect"))
        note_error(self.session, call, error)


class _Sending(_Step):
    __slots__ = ()

    def begin(self, command: Any = (), *arguments: Any, **options: Any) -> bool:
        pieces = _pieces(command)
        if not self.session.reserve(sum(map(len, pieces))):
            return False
        commands = parse_commands(b"".join(pieces))
        self.call = redis_call(commands)
        self.session.add(self.call)
        if is_subscription(commands):
            self.session.lose("unhooked", _SUBSCRIBES)
        return True

    def succeed(self, result: Any) -> None:
        self.call.answer = {"replies": [], "protocol": _protocol(self.connection)}
        self.awaited().extend([self.call] * len(self.call.ask["commands"]))


class _Reading(_Step):
    __slots__ = ()

    def begin(self, *arguments: Any, **options: Any) -> bool:
        if not (awaited := self.awaited()) or options.get("push_request"):
            return False
        self.call = awaited.popleft()
        return True

    def succeed(self, result: Any) -> None:
        note_end(self.session, self.call)
        if self.session.reserve(_size(result)) and self.call.answer:
            self.call.answer["replies"].append(encode(result))

    def fail(self, error: BaseException) -> None:
        if isinstance(error, redis.ResponseError):  # The server's error is a reply like any other, and more may follow.
            self.succeed(error)
        else:
            super().fail(error)


def _begin(kind: type[_Step], connection: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> _Step | None:
    if isinstance(session := current(), Recording):
        with session.guard:
            if (step := kind(session, connection)).begin(*arguments, **options):
                return step
    return None


def _watch(kind: type[_Step]) -> Function:
    def wrap(original: Function) -> Function:
        def method(connection: Any, *arguments: Any, **options: Any) -> Any:
            if current() is None or (step := _begin(kind, connection, arguments, options)) is None:
                return original(connection, *arguments, **options)
            try:
                with using(None):
                    result = original(connection, *arguments, **options)
            except BaseException as error:
                with step.session.guard:
                    step.fail(error)
                raise
            with step.session.guard:
                step.succeed(result)
            return result

        return method

    return wrap


def _watch_async(kind: type[_Step]) -> Function:
    def wrap(original: Function) -> Function:
        async def method(connection: Any, *arguments: Any, **options: Any) -> Any:
            if current() is None or (step := _begin(kind, connection, arguments, options)) is None:
                return await original(connection, *arguments, **options)
            try:
                with using(None):
                    result = await original(connection, *arguments, **options)
            except BaseException as error:
                with step.session.guard:
                    step.fail(error)
                raise
            with step.session.guard:
                step.succeed(result)
            return result

        return method

    return wrap


def _pieces(packed: Any) -> list[bytes]:
    if not isinstance(packed, (list, tuple, str, bytes)):
        raise TypeError("An iterator cannot be read twice.")
    pieces = [packed] if isinstance(packed, (str, bytes)) else packed
    return [piece.encode() if isinstance(piece, str) else piece for piece in pieces]


def _protocol(connection: object) -> str:
    return str(getattr(connection, "protocol", 2))


def _size(reply: object) -> int:
    if isinstance(reply, (bytes, str)):
        return 16 + len(reply)
    if isinstance(reply, dict):
        return sum(map(_size, reply.items()))
    if isinstance(reply, list | tuple | set):
        return sum(map(_size, reply))
    return 16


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
