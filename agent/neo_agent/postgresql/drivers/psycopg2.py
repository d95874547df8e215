"""The hook for psycopg2. Its classes are written in C and cannot be changed, so they get subclasses."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from time import perf_counter
from typing import Any

import neo_agent
from neo_agent.postgresql import libpq
from neo_agent.postgresql.capture import NO_ANSWER, Capture, give_up, remember_lookup
from neo_agent.postgresql.servers import database_id
from neo_agent.postgresql.statements import may_be_lookup
from neo_agent.postgresql.wire import Query, Result
from neo_agent.session import Recording, active, current

_IDLE = 0
_COMMAND_SIZE = 500
# The letters of an ErrorResponse's fields, and psycopg2's names for them.
_DIAGNOSTICS = {
    "S": "severity",
    "V": "severity_nonlocalized",
    "C": "sqlstate",
    "M": "message_primary",
    "D": "message_detail",
    "H": "message_hint",
    "P": "statement_position",
    "W": "context",
    "s": "schema_name",
    "t": "table_name",
    "c": "column_name",
    "d": "datatype_name",
    "n": "constraint_name",
    "F": "source_file",
    "L": "source_line",
    "R": "source_function",
}
_UNCOVERED_OF_CURSORS = {"copy_from": "COPY", "copy_to": "COPY", "copy_expert": "COPY"}
_UNCOVERED_OF_CONNECTIONS = {"lobject": "large objects", "tpc_begin": "two-phase commit"}

Methods = dict[str, Callable[..., Any]]


def install(psycopg2: Any) -> None:
    connect, extensions = psycopg2._connect, psycopg2.extensions
    pq = libpq.library(psycopg2._psycopg.__file__)

    @lru_cache(maxsize=256)
    def cursor_class(base: Any, is_named: bool) -> Any:
        methods = _answering_cursor(base) if neo_agent.sandboxed else _recording_cursor(base, pq, is_named)
        uncovered = _UNCOVERED_OF_CURSORS | ({"scroll": "MOVE"} if is_named else {})
        return _subclass(base, methods | _uncovered(base, uncovered))

    @lru_cache(maxsize=256)
    def connection_class(base: Any) -> Any:
        methods = _answering_connection(base) if neo_agent.sandboxed else _recording_connection(base)
        return _subclass(base, methods | _uncovered(base, _UNCOVERED_OF_CONNECTIONS), CursorMaker)

    class CursorMaker(extensions.connection):  # type: ignore[misc, name-defined]
        """It comes last among a connection's classes, where the application's own have chosen the cursor's class."""

        __slots__ = ()

        def cursor(self, name: Any = None, cursor_factory: Any = None, *args: Any, **kwargs: Any) -> Any:
            factory = cursor_factory or self.cursor_factory or extensions.cursor
            if _can_hook(factory, extensions.cursor):
                factory = cursor_class(factory, name is not None)
            return super().cursor(name, factory, *args, **kwargs)

    def connect_hook(dsn: str, connection_factory: Any = None, **kwargs: Any) -> Any:
        if neo_agent.sandboxed:
            dsn = extensions.make_dsn(**libpq.to_stand_in(extensions.parse_dsn(dsn)))
        if any(kwargs.values()):
            give_up("psycopg2's asynchronous connections")
        elif _can_hook(factory := connection_factory or extensions.connection, extensions.connection):
            connection_factory = connection_class(factory)
        return connect(dsn, connection_factory=connection_factory, **kwargs)

    psycopg2._connect = connect_hook


def _can_hook(factory: Any, root: type) -> bool:
    """A factory may also be a function. What it makes cannot be hooked, so the stand-in refuses its statements."""
    return isinstance(factory, type) and issubclass(factory, root) and not hasattr(factory, "_is_hooked")


def _subclass(base: Any, methods: Methods, *last: type) -> Any:
    """It has the name of its base, since that shows in logs."""
    bases = last if last and issubclass(last[0], base) else (base, *last)
    try:
        return type(base.__name__, bases, {**methods, "__module__": base.__module__, "_is_hooked": True})
    except Exception:
        # A class may forbid subclasses. N then runs as ever, and on N+1 the stand-in refuses its statements.
        return base


def _uncovered(base: Any, features: dict[str, str]) -> Methods:
    def hook(name: str) -> Callable[..., Any]:
        def method(self: Any, *args: Any, **kwargs: Any) -> Any:
            give_up(features[name])
            return getattr(base, name)(self, *args, **kwargs)

        return method

    return {name: hook(name) for name in features}


def _template(cursor: Any, query: Any, params: Any) -> bytes | None:
    if not params:
        return None
    sql = query if isinstance(query, str | bytes) else query.as_string(cursor)
    template = sql if isinstance(sql, bytes) else sql.encode()
    if cursor.name is None:
        return template
    scroll = {None: "", True: "SCROLL ", False: "NO SCROLL "}[cursor.scrollable]
    name = cursor.name.replace('"', '""').replace("%", "%%")
    return f'DECLARE "{name}" {scroll}CURSOR {"WITH" if cursor.withhold else "WITHOUT"} HOLD FOR '.encode() + template


def _database(connection: Any) -> str:
    info = connection.info
    return database_id(info.host, info.port, info.dbname)


def _capture(recording: Recording, connection: Any) -> Capture:
    capture: Capture | None = recording.state.get(connection)
    return capture or Capture.start(recording, connection, _database(connection), connection.get_parameter_status)


def _failure(error: BaseException) -> list[Result]:
    diagnostics = getattr(error, "diag", None)
    if not getattr(diagnostics, "sqlstate", None):
        return []
    fields = ((letter, getattr(diagnostics, name)) for letter, name in _DIAGNOSTICS.items())
    return [Result(error="".join(f"{letter}{value}\0" for letter, value in fields if value).encode() + b"\0")]


def _add_command(capture: Capture, verb: str, started: float) -> None:
    """For a command that psycopg2 sends from C, and that has succeeded."""
    sql = verb.encode()
    capture.put_off(sql, _COMMAND_SIZE, started, lambda: (Query(sql), None, [Result(verb)]))


def _recording_connection(base: Any) -> Methods:
    def end(name: str) -> Callable[..., Any]:
        query = Query(name.upper().encode())

        def method(self: Any) -> Any:
            recording = current()
            if not isinstance(recording, Recording) or self.closed or self.get_transaction_status() == _IDLE:
                return getattr(base, name)(self)
            started = perf_counter()
            try:
                returned = getattr(base, name)(self)
            except BaseException as error:
                with recording.guard:
                    _capture(recording, self).add(query, None, _failure(error), started, error)
                raise
            with recording.guard:
                _add_command(_capture(recording, self), name.upper(), started)
            return returned

        return method

    return {"commit": end("commit"), "rollback": end("rollback")}


def _recording_cursor(base: Any, pq: Any, is_named: bool) -> Methods:
    """Only a cursor with a name lives on the server and fetches from there. Others fetch at no extra cost."""

    def result_of(cursor: Any) -> Result:
        pointer = cursor.pgresult_ptr
        return libpq.result_of(libpq.TextResult(pq, pointer)) if pointer else Result(cursor.statusmessage or "")

    def begin(recording: Recording, cursor: Any) -> float:
        """psycopg2 sends BEGIN from C, before the first statement of a transaction."""
        with recording.guard:
            connection = cursor.connection
            if not connection.closed and not connection.autocommit and connection.get_transaction_status() == _IDLE:
                _add_command(_capture(recording, connection), "BEGIN", perf_counter())
        return perf_counter()

    def add(
        recording: Recording, cursor: Any, query: Any, params: Any, started: float, error: BaseException | None = None
    ) -> None:
        with recording.guard:
            if error and not _failure(error):
                recording.lose("unhooked", NO_ANSWER)
                return
            capture = _capture(recording, cursor.connection)
            sent, template = Query(cursor.query), _template(cursor, query, params)
            if not error and (pointer := cursor.pgresult_ptr):
                size = pq.PQresultMemorySize(pointer) + len(sent.sql)
                if capture.has_room(size):
                    kept = libpq.KeptResult(pq, pointer)
                    capture.put_off(sent.sql, size, started, lambda: (sent, template, [kept.read()]))
                    return
            capture.add(sent, template, _failure(error) if error else [result_of(cursor)], started, error)

    def record(recording: Recording, cursor: Any, run: Callable[[], Any], query: Any, params: Any) -> Any:
        started = begin(recording, cursor)
        try:
            returned = run()
        except BaseException as error:
            add(recording, cursor, query, params, started, error)
            raise
        add(recording, cursor, query, params, started)
        return returned

    def execute(self: Any, *args: Any, **kwargs: Any) -> Any:
        if active.get() is not None and isinstance(recording := current(), Recording):
            return record(recording, self, lambda: base.execute(self, *args, **kwargs), *_arguments(args, kwargs))
        returned = base.execute(self, *args, **kwargs)
        if may_be_lookup(sql := self.query or b""):
            remember_lookup(
                lambda: (
                    _database(self.connection),
                    Query(sql),
                    _template(self, *_arguments(args, kwargs)),
                    [result_of(self)],
                )
            )
        return returned

    def callproc(self: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(recording := current(), Recording):
            return record(recording, self, lambda: base.callproc(self, *args, **kwargs), None, None)
        return base.callproc(self, *args, **kwargs)

    def executemany(self: Any, query: Any, vars_list: Any) -> Any:
        recording = current()
        if not isinstance(recording, Recording) or not isinstance(vars_list, Iterable):
            return base.executemany(self, query, vars_list)
        running: list[tuple[Any, float]] = []

        def each(rows: Iterator[Any]) -> Iterator[Any]:
            """When the driver asks for the next row, the cursor shows the outcome of the last."""
            for params in rows:
                running.append((params, begin(recording, self)))
                yield params
                add(recording, self, query, *running.pop())

        # The application's own method may need the very list that it was given.
        if not getattr(base.executemany, "__module__", "psycopg2").startswith("psycopg2"):
            give_up("a cursor with an executemany() of its own")
            return base.executemany(self, query, vars_list)
        try:
            return base.executemany(self, query, each(iter(vars_list)))
        except BaseException as error:
            if running:
                add(recording, self, query, *running.pop(), error)
            raise

    def fetch(name: str) -> Callable[..., Any]:
        original = getattr(base, name)

        def method(self: Any, *args: Any, **kwargs: Any) -> Any:
            if not isinstance(recording := current(), Recording):
                return original(self, *args, **kwargs)
            error: BaseException | None = None
            try:
                return original(self, *args, **kwargs)
            except BaseException as raised:
                error = raised
                raise
            finally:
                with recording.guard:
                    add_fetch(recording, self, name, [*args, *kwargs.values(), None][0], error)

        return method

    def add_fetch(recording: Recording, cursor: Any, name: str, size: int | None, error: BaseException | None) -> None:
        capture = _capture(recording, cursor.connection)
        if error and not isinstance(error, StopIteration):
            for failure in _failure(error):
                capture.fetch(cursor.name, failure, error)
        # Iteration fetches a page of rows when it has used up the last.
        elif name != "__next__" or cursor.rownumber <= 1:
            sizes = {"fetchone": 1, "fetchmany": size or cursor.arraysize, "__next__": cursor.itersize}
            result = result_of(cursor)
            result.is_complete = result.tag != f"FETCH {sizes.get(name)}"
            capture.fetch(cursor.name, result, None)

    methods: Methods = {"execute": execute, "callproc": callproc, "executemany": executemany}
    return methods | {name: fetch(name) for name in ("fetchone", "fetchmany", "fetchall", "__next__") if is_named}


def _arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """The statement and the parameters of execute(). Subclasses of the cursor give them various names."""
    named = sorted(kwargs, key=lambda name: name not in ("query", "sql"))
    query, params, *_ = [*args, *(kwargs[name] for name in named), None, None]
    return query, params


def _answering_connection(base: Any) -> Methods:
    from neo_agent.postgresql import stand_in

    def end(name: str) -> Callable[..., Any]:
        def method(self: Any) -> Any:
            with stand_in.announced(_backend_pid(self)):
                return getattr(base, name)(self)

        return method

    # libpq's cancel could wait for the stand-in while it holds the GIL, and the stand-in has nothing to cancel.
    return {"commit": end("commit"), "rollback": end("rollback"), "cancel": lambda self: None}


def _answering_cursor(base: Any) -> Methods:
    from neo_agent.postgresql import stand_in

    def announcing(name: str) -> Callable[..., Any]:
        def method(self: Any, *args: Any, **kwargs: Any) -> Any:
            template = None if name == "callproc" else _template(self, *_arguments(args, kwargs))
            with stand_in.announced(_backend_pid(self.connection), template):
                return getattr(base, name)(self, *args, **kwargs)

        return method

    return {name: announcing(name) for name in ("execute", "executemany", "callproc")}


def _backend_pid(connection: Any) -> int:
    return 0 if connection.closed else int(connection.get_backend_pid())
