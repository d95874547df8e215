"""The hook for psycopg 3. Its sync and async classes share generators that do the work, and those are wrapped."""

import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import wraps
from itertools import takewhile
from time import perf_counter
from typing import Any

import neo_agent
from neo_agent.postgresql import libpq
from neo_agent.postgresql.capture import NO_ANSWER, Capture, Exchange, give_up, remember_lookup
from neo_agent.postgresql.servers import database_id
from neo_agent.postgresql.statements import may_be_lookup
from neo_agent.postgresql.wire import Query, Result, text
from neo_agent.session import Recording, active, current, describe_bug

Steps = Generator[Any, Any, Any]
_PIPELINE = "psycopg's pipeline mode"


@dataclass
class _Batch:
    """One executemany(). It runs in a pipeline, so the results come after all statements have been sent."""

    sent: list[tuple[Query, bytes | None]] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)


def install(psycopg: Any) -> None:
    for cursor in (psycopg.Cursor, psycopg.AsyncCursor):
        cursor.stream = _uncovered(cursor.stream, "psycopg's stream()")
        cursor.copy = _uncovered(cursor.copy, "COPY")
    if neo_agent.sandboxed:
        _answer(psycopg)
    else:
        _record(psycopg)


def _uncovered(method: Callable[..., Any], what: str) -> Callable[..., Any]:
    @wraps(method)
    def hook(*args: Any, **kwargs: Any) -> Any:
        give_up(what)
        return method(*args, **kwargs)

    return hook


def _around(sync_class: Any, async_class: Any, name: str, block: Callable[[Any], AbstractContextManager[None]]) -> None:
    """Runs a method of both classes inside `block(self)`."""
    sync_method, async_method = getattr(sync_class, name), getattr(async_class, name)

    @wraps(sync_method)
    def sync_hook(self: Any, *args: Any, **kwargs: Any) -> Any:
        with block(self):
            return sync_method(self, *args, **kwargs)

    @wraps(async_method)
    async def async_hook(self: Any, *args: Any, **kwargs: Any) -> Any:
        with block(self):
            return await async_method(self, *args, **kwargs)

    setattr(sync_class, name, sync_hook)
    setattr(async_class, name, async_hook)


def _owner(cls: type, name: str) -> Any:
    """The base class that defines a method. The modules of these classes have changed between versions."""
    return next(base for base in cls.__mro__ if name in vars(base))


def _template(query: Any) -> bytes | None:
    return getattr(query, "template", None) if query.params else None


def _record(psycopg: Any) -> None:
    cursors = _owner(psycopg.Cursor, "_maybe_prepare_gen")
    connections = _owner(psycopg.Connection, "_exec_command")
    server_cursors = _owner(psycopg.ServerCursor, "_declare_gen")
    execute, check_results = cursors._maybe_prepare_gen, cursors._check_results
    exec_command, declare = connections._exec_command, server_cursors._declare_gen
    size_of = _memory_size(psycopg.pq)
    # By the id of the connection.
    batches: dict[int, _Batch] = {}

    def execute_hook(self: Any, query: Any, **kwargs: Any) -> Any:
        steps = execute(self, query, **kwargs)
        recording = active.get()
        if not (recording and recording.is_open and isinstance(recording, Recording)):
            return _watch_lookup(self, query, steps) if may_be_lookup(query.query) else steps
        if not (self._conn._pipeline or id(self._conn) in batches):
            return watch_statement(recording, self, query, steps)
        with recording.guard:
            if not (batch := batches.get(id(self._conn))):
                give_up(_PIPELINE)
            elif recording.reserve(len(query.query)):
                batch.sent.append(_sent(query))
        return steps

    def watch_statement(recording: Recording, cursor: Any, query: Any, steps: Steps) -> Steps:
        """As `_watch`. This is the hot path, so it calls as few functions as it can."""
        started = perf_counter()
        try:
            returned = yield from steps
        except BaseException as error:
            _add_failure(recording, cursor._conn, lambda: _sent(query), started, error)
            raise
        try:
            sql, results = query.query, tuple(returned or cursor._results)
            size = len(sql)
            for result in results:
                size += size_of(result.pgresult_ptr)
            capture = recording.state.get(cursor._pgconn) or _capture(recording, cursor._conn)
            if query.formats:
                sent, _ = _sent(query)
                size += sum(map(len, filter(None, sent.values)))
                capture.put_off(sql, size, started, _exchange, sent, None, results)
            else:
                capture.put_off(sql, size, started, _text_exchange, sql, _template(query), results)
        except Exception as bug:
            recording.lose("agent_error", describe_bug(bug))
        return returned

    def check_results_hook(self: Any, results: Any) -> Any:
        if batches and (batch := batches.get(id(self._conn))):
            batch.results += results
        return check_results(self, results)

    def exec_command_hook(self: Any, command: Any, *args: Any, **kwargs: Any) -> Any:
        steps = exec_command(self, command, *args, **kwargs)
        if not isinstance(recording := current(), Recording):
            return steps

        def sent() -> tuple[Query, None]:
            sql = command.encode() if isinstance(command, str) else command
            return Query(sql if isinstance(sql, bytes) else sql.as_bytes(self)), None

        if self._pipeline and id(self) not in batches:
            give_up(_PIPELINE)
        return _watch(recording, self, steps, sent, lambda got: [got], size_of)

    def declare_hook(self: Any, *args: Any, **kwargs: Any) -> Any:
        steps = declare(self, *args, **kwargs)
        if not isinstance(recording := current(), Recording):
            return steps
        return _watch(recording, self._conn, steps, lambda: _sent(self._query), lambda _: self._results, size_of)

    @contextmanager
    def batched(recording: Recording, connection: Any) -> Iterator[None]:
        batch = _Batch()
        # Where two threads share a connection, their statements cannot be told apart.
        if connection._pipeline or batches.setdefault(id(connection), batch) is not batch:
            give_up(_PIPELINE)
            yield
            return
        started, error = perf_counter(), None
        try:
            yield
        except BaseException as raised:
            error = raised
            raise
        finally:
            del batches[id(connection)]
            with recording.guard:
                _add_batch(_capture(recording, connection), batch, started, error)

    def many(cursor: Any) -> AbstractContextManager[None]:
        return batched(recording, cursor._conn) if isinstance(recording := current(), Recording) else nullcontext()

    cursors._maybe_prepare_gen, cursors._check_results = execute_hook, check_results_hook
    connections._exec_command, server_cursors._declare_gen = exec_command_hook, declare_hook
    _around(psycopg.Cursor, psycopg.AsyncCursor, "executemany", many)


def _memory_size(pq: Any) -> Callable[[int], int]:
    """libpq's function for the size of a result at an address, which psycopg does not offer."""
    path = pq._pq_ctypes.pq._name if pq.__impl__ == "python" else sys.modules[pq.PGresult.__module__].__file__
    return libpq.library(path).PQresultMemorySize


def _sent(query: Any) -> tuple[Query, bytes | None]:
    # A client-side cursor has written its parameters into the text, and gives them no formats.
    if not query.formats:
        return Query(query.query), _template(query)
    values = [None if value is None else bytes(value) for value in query.params]
    return Query(query.query, values, query.types, query.formats), None


def _database(pgconn: Any) -> str:
    return database_id(text(pgconn.host), text(pgconn.port) or 5432, text(pgconn.db))


def _capture(recording: Recording, connection: Any) -> Capture:
    # The key holds the connection, so no other can take its place while the request runs.
    pgconn = connection.pgconn
    capture: Capture | None = recording.state.get(pgconn)
    return capture or Capture.start(
        recording, pgconn, _database(pgconn), lambda name: text(pgconn.parameter_status(name.encode()) or b"")
    )


def _failure(error: BaseException | None) -> list[Result]:
    result = getattr(error, "pgresult", None)
    return [failure] if result and (failure := libpq.failure_of(result)) else []


def _exchange(query: Query, template: bytes | None, results: Sequence[Any]) -> Exchange:
    # In the pipeline of an executemany(), BEGIN has no result yet.
    return query, template, [libpq.result_of(result) if result else Result() for result in results]


def _text_exchange(sql: bytes, template: bytes | None, results: Sequence[Any]) -> Exchange:
    return _exchange(Query(sql), template, results)


def _watch(
    recording: Recording,
    connection: Any,
    steps: Steps,
    sent: Callable[[], tuple[Query, bytes | None]],
    results: Callable[[Any], list[Any]],
    size_of: Callable[[int], int],
) -> Steps:
    started = perf_counter()
    try:
        returned = yield from steps
    except BaseException as error:
        _add_failure(recording, connection, sent, started, error)
        raise
    with recording.guard:
        (query, template), got = sent(), tuple(results(returned))
        size = len(query.sql) + sum(map(len, filter(None, query.values)))
        size += sum(size_of(result.pgresult_ptr) for result in got if result)
        _capture(recording, connection).put_off(query.sql, size, started, _exchange, query, template, got)
    return returned


def _add_failure(
    recording: Recording,
    connection: Any,
    sent: Callable[[], tuple[Query, bytes | None]],
    started: float,
    error: BaseException,
) -> None:
    with recording.guard:
        if failure := _failure(error):
            _capture(recording, connection).add(*sent(), failure, started, error)
        else:
            recording.lose("unhooked", NO_ANSWER)


def _watch_lookup(cursor: Any, query: Any, steps: Steps) -> Steps:
    returned = yield from steps
    remember_lookup(lambda: (_database(cursor._pgconn), *_exchange(*_sent(query), returned or cursor._results)))
    return returned


def _add_batch(capture: Capture, batch: _Batch, started: float, error: BaseException | None) -> None:
    done = list(takewhile(lambda result: result.command_status, batch.results))
    for sent, result in zip(batch.sent, done, strict=False):
        capture.add(*sent, [libpq.result_of(result)], started)
        started = perf_counter()
    if len(done) < len(batch.sent):
        capture.add(*batch.sent[len(done)], _failure(error), started, error)
    elif _failure(error):
        give_up("an executemany() that fails as it commits")


def _answer(psycopg: Any) -> None:
    from neo_agent.postgresql import stand_in

    def redirect(connections: Any) -> None:
        get_params = connections._get_connection_params.__func__

        def get_params_hook(cls: Any, /, conninfo: str, **kwargs: Any) -> Any:
            return get_params(cls, "", **libpq.to_stand_in(psycopg.conninfo.conninfo_to_dict(conninfo, **kwargs)))

        connections._get_connection_params = classmethod(get_params_hook)

    def backend_pid(connection: Any) -> int:
        return 0 if connection.closed else int(connection.pgconn.backend_pid)

    def announced(connection: Any) -> AbstractContextManager[None]:
        return stand_in.announced(backend_pid(connection))

    client_cursors = _owner(psycopg.ClientCursor, "_execute_send")
    send = client_cursors._execute_send

    def send_hook(self: Any, query: Any, **kwargs: Any) -> Any:
        stand_in.announce_template(backend_pid(self._conn), _template(query))
        return send(self, query, **kwargs)

    client_cursors._execute_send = send_hook
    # libpq's cancel would wait for the stand-in while it holds the GIL, and the stand-in has nothing to cancel.
    connections = _owner(psycopg.Connection, "_exec_command")
    for name in vars(connections).keys() & {"cancel", "_try_cancel"}:
        setattr(connections, name, lambda *_: None)
    redirect(psycopg.Connection)
    redirect(psycopg.AsyncConnection)
    _around(psycopg.Connection, psycopg.AsyncConnection, "wait", announced)
    _around(psycopg.Cursor, psycopg.AsyncCursor, "executemany", lambda cursor: announced(cursor._conn))
    for cursor in (psycopg.Cursor, psycopg.AsyncCursor):
        _refuse_pipeline(cursor)


def _refuse_pipeline(cursors: Any) -> None:
    """In a pipeline, a statement can reach the stand-in after its announcement has ended."""
    execute = cursors._execute_gen

    def execute_hook(self: Any, *args: Any, **kwargs: Any) -> Any:
        if self._conn._pipeline:
            give_up(_PIPELINE)
        return execute(self, *args, **kwargs)

    cursors._execute_gen = execute_hook
