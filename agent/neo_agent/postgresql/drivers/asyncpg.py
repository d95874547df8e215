"""The hook for asyncpg. It speaks the wire protocol itself, so N copies the bytes that it sends and receives."""

from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import wraps
from time import perf_counter
from types import SimpleNamespace
from typing import Any

import neo_agent
from neo_agent.envelope import MAX_PAYLOAD
from neo_agent.postgresql import servers, wire
from neo_agent.postgresql.capture import NO_ANSWER, Capture, Exchange, give_up, remember_lookup
from neo_agent.postgresql.statements import may_be_lookup
from neo_agent.postgresql.values import ANY_OID, from_python
from neo_agent.postgresql.wire import Column, Query, Reader, Result
from neo_agent.session import Recording, current, using

# The methods of the protocol that talk to the server, and the names of their first arguments.
_OPERATIONS = {
    "prepare": ("stmt_name", "query"),
    "query": ("query",),
    "bind_execute": ("state", "args", "portal_name"),
    "bind_execute_many": ("state", "args", "portal_name"),
    "bind": ("state", "args", "portal_name"),
    "execute": ("state", "portal_name"),
}


def install(asyncpg: Any) -> None:
    protocol = asyncpg.protocol.Protocol
    for name in ("copy_in", "copy_out"):
        setattr(protocol, name, _copying(getattr(protocol, name)))
    if neo_agent.sandboxed:
        _answer(asyncpg, protocol)
    else:
        _record(asyncpg, protocol)


def _copying(method: Callable[..., Any]) -> Callable[..., Any]:
    def hook(*args: Any, **kwargs: Any) -> Any:
        give_up("COPY")
        return method(*args, **kwargs)

    return hook


def _database(address: Any, params: Any) -> str:
    host, port = address.split("/.s.PGSQL.") if isinstance(address, str) else address[:2]
    return servers.database_id(host, port, params.database)


@dataclass
class _Tape:
    """The bytes of one operation. It stops growing when no capture could hold it."""

    sent: list[bytes] = field(default_factory=list)
    received: list[bytes] = field(default_factory=list)
    size: int = 0

    def keep(self, where: list[bytes], data: Any) -> None:
        if self.size <= MAX_PAYLOAD:
            where.append(bytes(data))
            self.size += len(where[-1])


class _Transport:
    """Stands between the protocol and its transport. While no tape runs, it writes by the transport's own methods."""

    def __init__(self, transport: Any) -> None:
        self._transport = transport
        self.use(None)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def use(self, tape: _Tape | None) -> None:
        self.tape = tape
        self.write = self._write if tape else self._transport.write
        self.writelines = self._writelines if tape else self._transport.writelines

    def _write(self, data: Any) -> None:
        assert self.tape
        self.tape.keep(self.tape.sent, data)
        self._transport.write(data)

    def _writelines(self, buffers: list[Any]) -> None:
        assert self.tape
        for data in buffers:
            self.tape.keep(self.tape.sent, data)
        self._transport.writelines(buffers)


def _record(asyncpg: Any, protocol: Any) -> None:
    connection_made, data_received = protocol.connection_made, protocol.data_received
    introspect = asyncpg.Connection._introspect_types

    def connection_made_hook(self: Any, transport: Any) -> None:
        self.neo_transport = _Transport(transport)
        connection_made(self, self.neo_transport)

    def data_received_hook(self: Any, data: Any) -> None:
        if tape := self.neo_transport.tape:
            tape.keep(tape.received, data)
        data_received(self, data)

    def set_connection_hook(self: Any, connection: Any) -> None:
        set_connection(self, connection)
        with suppress(Exception):
            self.neo_database = _database(connection._addr, connection._params)

    @wraps(introspect)
    async def introspect_hook(self: Any, oids: Iterable[int], timeout: Any) -> Any:
        with using(None):
            found = await introspect(self, oids, timeout)
        with suppress(Exception):
            rows = [dict(row) for row in found[0]]
            servers.server(self._protocol.neo_database).types |= {str(row["oid"]): rows for row in rows}
        return found

    set_connection = protocol.set_connection
    protocol.connection_made, protocol.data_received = connection_made_hook, data_received_hook
    protocol.set_connection = set_connection_hook
    asyncpg.Connection._introspect_types = introspect_hook
    for name in _OPERATIONS:
        setattr(protocol, name, _recording(name, getattr(protocol, name)))


def _recording(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    def hook(self: Any, *args: Any, **kwargs: Any) -> Any:
        operation = method(self, *args, **kwargs)
        recording = current()
        if not isinstance(recording, Recording):
            recording = None
            if name != "bind_execute" or not may_be_lookup((args[0] if args else kwargs["state"]).query.encode()):
                return operation
        return _taped(self, operation, recording, name, dict(zip(_OPERATIONS[name], args, strict=False)) | kwargs)

    return hook


async def _taped(
    protocol: Any,
    operation: Coroutine[Any, Any, Any],
    recording: Recording | None,
    name: str,
    arguments: dict[str, Any],
) -> Any:
    transport = getattr(protocol, "neo_transport", None)
    # asyncpg refuses a second operation on a connection. The answer to a cancelled one would spoil the tape.
    if transport is None or transport.tape or protocol._is_cancelling():
        give_up("a connection that is busy, or was opened before the agent started,")
        return await operation
    transport.use(tape := _Tape())
    started, error = perf_counter(), None
    try:
        return await operation
    except BaseException as raised:
        error = raised
        raise
    finally:
        transport.use(None)
        if recording is None:
            remember_lookup(lambda: (protocol.neo_database, *_exchange(arguments["state"], tape)))
        elif tape.size > MAX_PAYLOAD:
            recording.reserve(tape.size)
        elif tape.sent:
            with recording.guard:
                _add(_capture(recording, protocol), name, arguments, tape, started, error)


def _capture(recording: Recording, protocol: Any) -> Capture:
    capture: Capture | None = recording.state.get(protocol)
    settings = protocol.get_settings()
    return capture or Capture.start(
        recording, protocol, protocol.neo_database, lambda name: getattr(settings, name, None)
    )


def _add(
    capture: Capture,
    name: str,
    arguments: dict[str, Any],
    tape: _Tape,
    started: float,
    error: BaseException | None,
) -> None:
    if name == "prepare" and not error:
        return
    if name not in ("prepare", "query"):
        state = arguments["state"]
        _keep_types(capture, state)
        if name == "bind_execute" and not (error or arguments["portal_name"]):
            sql = state.query.encode()
            capture.put_off(sql, tape.size + len(sql), started, _exchange, state, tape)
            return
    elif not error:
        sql = arguments["query"].encode()
        capture.put_off(sql, tape.size, started, lambda: (Query(sql), None, wire.results_of(b"".join(tape.received))))
        return
    results = wire.results_of(b"".join(tape.received))
    if error and not (results and results[-1].error):
        capture.recording.lose("unhooked", NO_ANSWER)
    elif name in ("prepare", "query"):
        capture.add(Query(arguments["query"].encode()), None, results, started, error)
    elif name == "execute":
        capture.fetch(arguments["portal_name"], results[-1], error)
    else:
        if name == "bind" and not error:
            results = [Result(is_complete=False)]
        queries, columns = _queries(arguments["state"], tape)
        if len(results) > len(queries):
            # Outside a transaction, a deferred constraint fails after the statement has completed.
            results[len(queries) - 1 :] = [Result(error=results[-1].error)]
        for query, result in zip(queries, results, strict=False):
            result.columns = columns
            call = capture.add(query, None, [result], started, error)
            started = perf_counter()
            # A portal with a name is a cursor.
            if call and arguments["portal_name"] and not error:
                capture.declare(arguments["portal_name"], call)


def _keep_types(capture: Capture, state: Any) -> None:
    """A cold N+1 will ask about each type of the statement that is not built into asyncpg."""
    if not (known := servers.server(capture.database).types):
        return
    if (states := capture.recording.state.get(key := (__name__, capture.database))) is None:
        states = capture.recording.state[key] = set()

        def used_types() -> dict[str, Any]:
            types = (each for state in states for each in (*state._get_parameters(), *_column_types(state)))
            return {oid: known[oid] for oid in {str(each.oid) for each in types} if oid in known}

        capture.document["types"] = used_types
    states.add(state)


def _column_types(state: Any) -> list[Any]:
    return [attribute.type for attribute in state._get_attributes()]


def _queries(state: Any, tape: _Tape) -> tuple[list[Query], list[Column]]:
    """A query for each Bind that was sent, and the columns of their results."""
    sql, oids = state.query.encode(), [parameter.oid for parameter in state._get_parameters()]
    queries = []
    for letter, body in wire.messages(b"".join(tape.sent)):
        if letter == b"B":
            reader = Reader(body)
            reader.string(), reader.string()
            formats, values = reader.numbers(2), reader.values()
            queries.append(Query(sql, values, oids, formats, reader.numbers(2)))
    attributes = state._get_attributes()
    formats_of_columns = wire.each_format(queries[0].result_formats, len(attributes))
    pairs = zip(attributes, formats_of_columns, strict=True)
    return queries, [{"name": name, "oid": type.oid, "format": format} for (name, type), format in pairs]


def _exchange(state: Any, tape: _Tape) -> Exchange:
    (query,), columns = _queries(state, tape)
    (result,) = wire.results_of(b"".join(tape.received))
    result.columns = columns
    return query, None, [result]


def _answer(asyncpg: Any, protocol: Any) -> None:
    from neo_agent.postgresql import stand_in

    connect, introspect_one = asyncpg.connect_utils._connect_addr, asyncpg.Connection._introspect_type

    async def connect_hook(*, addr: Any, params: Any, **kwargs: Any) -> Any:
        path = stand_in.socket_path(*stand_in.address(_database(addr, params)))
        # A password may be a function that fetches a token from the network.
        connection = await connect(addr=str(path), params=params._replace(password=None), **kwargs)
        settings = connection._protocol.get_settings()
        settings.add_python_codec(ANY_OID, "any", "neo", [], "scalar", from_python, str, "text")
        return connection

    async def introspect_hook(self: Any, oids: Iterable[int], timeout: Any) -> Any:
        known = stand_in.server_of(self.get_server_pid()).types
        if all(str(oid) in known for oid in oids):
            # asyncpg looks at the statement only to learn whether it has displaced the unnamed one.
            return [row for oid in oids for row in known[str(oid)]], SimpleNamespace(name="introspection")
        # Then the statement was described by the broker, which is asked as it is at start-up.
        try:
            with using(None):
                statement = await self._get_statement(self._intro_query, timeout, ignore_custom_codec=True)
                return await self._protocol.bind_execute(statement, [list(oids)], "", 0, False, timeout), statement
        except asyncpg.PostgresError:
            give_up("a type that neither N nor --read-from has described")
            raise

    async def introspect_one_hook(self: Any, typename: str, schema: str) -> Any:
        """Before 0.31, asyncpg asks the server even about a built-in type, as for SQLAlchemy's codec for JSON."""
        oid = asyncpg.protocol.BUILTIN_TYPE_NAME_MAP.get(typename.lower())
        if oid and schema == "pg_catalog" and not typename.endswith("[]"):
            return {"oid": oid, "elemtype": None, "kind": b"b"}
        return await introspect_one(self, typename, schema)

    def announcing(method: Callable[..., Any]) -> Callable[..., Any]:
        async def hook(self: Any, *args: Any, **kwargs: Any) -> Any:
            with stand_in.announced(self.get_server_pid()):
                return await method(self, *args, **kwargs)

        return hook

    asyncpg.connect_utils._connect_addr = connect_hook
    asyncpg.Connection._introspect_type = introspect_one_hook
    asyncpg.Connection._introspect_types = introspect_hook
    for name in _OPERATIONS:
        setattr(protocol, name, announcing(getattr(protocol, name)))
