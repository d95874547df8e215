"""Turns what a driver sent and got on N into calls.

BEGIN, savepoints, SET and pings make no call, since N+1 needs no answer to them and they differ between a warm
process and a cold one. COMMIT and ROLLBACK are calls where the transaction has written. A cursor is one call, which
grows with each FETCH.
"""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from neo_agent.postgresql import servers, statements
from neo_agent.postgresql.statements import Kind, Params, Statement, may_be_lookup
from neo_agent.postgresql.wire import Query, Result, SharedColumns, error_fields
from neo_agent.session import Backlog, Call, Recording, current

KIND = "postgresql"
NO_ANSWER = "A statement got no answer from PostgreSQL: it was not sent, or was cancelled or cut off."
IN_FAILED_TRANSACTION = "25P02"
_COLUMN_SIZE = 50
# A driver's result takes more memory than its rows, so only the first part of a capture is kept in that form.
_MAX_PUT_OFF = 2 * 1024 * 1024

# A query, the template that it was made from, and the result of each of its statements.
Exchange = tuple[Query, bytes | None, Sequence[Result]]


def error_of(body: bytes, type_name: str) -> dict[str, Any]:
    fields = error_fields(body)
    return {"type": type_name, "message": fields.get("M", ""), "sqlstate": fields.get("C"), "response": body}


def not_covered(what: str) -> str:
    return f"The agent does not cover {what} in PostgreSQL."


def give_up(what: str) -> None:
    """Gives up the current pair, on either build, for a feature that is not covered."""
    session = current()
    if isinstance(session, Recording):
        session.lose("unhooked", not_covered(what))
    elif session:
        session.give_up("unhooked", not_covered(what))


def remember_lookup(exchange: Callable[[], tuple[str, Query, bytes | None, Sequence[Result]]]) -> None:
    """For a look-up outside any capture. `exchange` gives the database, and then an `Exchange`."""
    # A fault here costs only that N+1 has to ask elsewhere.
    with suppress(Exception):
        database, query, template, results = exchange()
        statement, params = statements.read(query, template)
        if statement.kind is Kind.LOOKUP:
            servers.server(database).remember(statement, params, query, results[-1])


def ask_of(database: str, statement: Statement, params: Params, oids: Sequence[int] = ()) -> dict[str, Any]:
    ask: dict[str, Any] = {"sql": statement.sql, "params": params, "database": database}
    if oids:
        ask["types"] = oids
    return ask


@dataclass(slots=True)
class Capture:
    """One connection's share of a recording."""

    recording: Recording
    database: str
    _has_written: bool = False
    _backlog: Backlog = field(default_factory=deque)
    # For each open cursor, its call and the rows of each FETCH.
    _cursors: dict[str, tuple[Call, list[bytes]]] = field(default_factory=dict)

    @classmethod
    def start(
        cls, recording: Recording, key: Hashable, database: str, setting: Callable[[str], str | None]
    ) -> "Capture":
        """Keeps the capture in the recording's state, under `key`."""
        known = recording.extras.setdefault(servers.MEMBER, {}).setdefault(database, {"types": {}})
        known["settings"] = {name: value for name in servers.SETTINGS if (value := setting(name))}
        known["lookups"] = servers.server(database).lookups
        known["has_namesakes"] = servers.has_namesakes(database)
        capture = recording.state[key] = cls(recording, database)
        recording.backlogs.append(capture._backlog)
        return capture

    @property
    def document(self) -> dict[str, Any]:
        """What the capture says of this database."""
        document: dict[str, Any] = self.recording.extras[servers.MEMBER][self.database]
        return document

    def add(
        self,
        query: Query,
        template: bytes | None,
        results: Sequence[Result],
        started: float,
        error: BaseException | None = None,
    ) -> Call | None:
        """`results` has one for each statement of the query, or only the last, and `error` is what was raised."""
        ended = perf_counter()
        self.recording.catch_up(self._backlog)
        return self._add_query(query, template, results, started, ended, error)

    def has_room(self, size: int) -> bool:
        """Whether a driver's result of this size may be held until the capture is sealed."""
        return self.recording.size + size <= _MAX_PUT_OFF

    def put_off(self, sql: bytes, size: int, started: float, exchange: Callable[..., Exchange], *held: Any) -> None:
        """As `add` with `exchange(*held)`, for a query that has succeeded. `held` takes about `size` bytes.

        The work waits until the capture is sealed. Between two waits for the server the processor's caches are cold,
        and it would cost several times as much. A look-up does not wait: later captures need it, if this one is lost.
        """
        if not self.has_room(size) or may_be_lookup(sql):
            self.add(*exchange(*held), started)
        elif self.recording.reserve(size):
            self._backlog.append((size, self._add_exchange, (exchange, held, started, perf_counter())))

    def _add_exchange(
        self, exchange: Callable[..., Exchange], held: Sequence[Any], started: float, ended: float
    ) -> None:
        self._add_query(*exchange(*held), started, ended, None)

    def _add_query(
        self,
        query: Query,
        template: bytes | None,
        results: Sequence[Result],
        started: float,
        ended: float,
        error: BaseException | None,
    ) -> Call | None:
        if not results:
            self.recording.lose("unhooked", NO_ANSWER)
            return None
        statement, params = statements.read(query, template)
        if statement.kind is Kind.LOOKUP:
            server = servers.server(self.database)
            server.remember(statement, params, query, results[-1])
            self.document["lookups"] = server.lookups
            return None
        if statement.kind is not Kind.SEVERAL:
            ask = ask_of(self.database, statement, params, query.oids)
            return self._add(statement, ask, results[-1], started, ended, error)
        script = [statements.parse(sql) for sql in statements.split(query.sql)]
        if len(results) == 1:
            # The driver does not tell which statement failed. To the application it is as if the first one had.
            results = results if results[0].error else [*(Result() for _ in script[1:]), *results]
        for statement, result in zip(script, results, strict=False):
            self._add(statement, ask_of(self.database, statement, []), result, started, ended, error)
        return None

    def declare(self, cursor: str, call: Call) -> None:
        if call.answer is not None:
            rows = [call.answer["rows"]]
            call.answer.update(tag="", rows=lambda: b"".join(rows), is_partial=call.answer.get("is_partial", False))
            self._cursors[cursor] = call, rows

    def fetch(self, cursor: str, result: Result, error: BaseException | None) -> None:
        self.recording.catch_up(self._backlog)
        self._fetch(cursor, result, error)

    def _fetch(self, cursor: str, result: Result, error: BaseException | None) -> None:
        if cursor not in self._cursors:
            self.recording.lose("unhooked", not_covered("a cursor that the request did not declare"))
        elif self.recording.reserve(len(result.rows)):
            call, rows = self._cursors[cursor]
            assert call.answer is not None
            rows.append(result.rows)
            call.answer["columns"] = result.columns or call.answer["columns"]
            call.answer["is_partial"] &= not result.is_complete
            if result.error:
                call.error = error_of(result.error, _name_of(error))

    def _add(
        self,
        statement: Statement,
        ask: dict[str, Any],
        result: Result,
        started: float,
        ended: float,
        error: BaseException | None,
    ) -> Call | None:
        kind = statement.kind
        if kind is Kind.WRITE:
            self._has_written = True
        elif kind is not Kind.READ and not self._is_call(statement, result, error):
            return None
        if statement.cursor:
            result.is_complete = False
        call = Call(KIND, ask, kind is not Kind.READ)
        if result.error:
            call.error = error_of(result.error, _name_of(error))
        if result.columns or not result.error:
            call.answer = result.to_answer()
            if isinstance(result.columns, SharedColumns):
                call.answer["columns"] = result.columns.encoded
        size = len(statement.sql) + len(result.rows) + _COLUMN_SIZE * len(result.columns)
        self.recording.add(call, started, size + sum(map(len, filter(None, ask["params"]))), ended)
        if statement.cursor:
            self.declare(statement.cursor, call)
        return call

    def _is_call(self, statement: Statement, result: Result, error: BaseException | None) -> bool:
        """Follows a statement that is neither a read nor a write."""
        match statement.kind:
            case Kind.BEGIN:
                self._has_written = False
            case Kind.ROLLBACK_TO:
                return self._has_written
            case Kind.END:
                has_written, self._has_written = self._has_written, False
                if result.error and not has_written:
                    self.recording.lose("unhooked", not_covered("a failed COMMIT of a transaction with no write"))
                return has_written
            case Kind.FETCH:
                result.is_complete = not statement.limit or result.tag != f"FETCH {statement.limit}"
                self._fetch(statement.cursor, result, error)
            case Kind.UNCOVERED:
                self.recording.lose("unhooked", not_covered(statement.verb))
            case _ if result.error and error_fields(result.error)["C"] != IN_FAILED_TRANSACTION:
                self.recording.lose("unhooked", not_covered(f"an error in {statement.verb}"))
        return False


def _name_of(error: BaseException | None) -> str:
    """An early psycopg 3 raises only after the hook has seen the result."""
    return f"{type(error).__module__}.{type(error).__qualname__}" if error else "postgresql.Error"
