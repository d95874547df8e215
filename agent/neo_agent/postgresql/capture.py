"""Turns what a driver sent and got on N into calls.

BEGIN, savepoints, SET and pings make no call, since N+1 needs no answer to them and they differ between a warm
process and a cold one. COMMIT and ROLLBACK are calls where the transaction has written. A cursor is one call, which
grows with each FETCH.
"""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from neo_agent.postgresql import servers, statements
from neo_agent.postgresql.statements import Kind, Params, Statement
from neo_agent.postgresql.wire import Query, Result, error_fields
from neo_agent.session import Call, Recording, current

KIND = "postgresql"
NO_ANSWER = "A statement got no answer from PostgreSQL: it was not sent, or was cancelled or cut off."
_COLUMN_SIZE = 50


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


def remember_lookup(exchange: Callable[[], tuple[str, Query, bytes | None, Result]]) -> None:
    """For a look-up outside any capture. `exchange` gives the database, the query, its template and its result."""
    # A fault here costs only that N+1 has to ask elsewhere.
    with suppress(Exception):
        database, query, template, result = exchange()
        statement, params = statements.read(query, template)
        if statement.kind is Kind.LOOKUP:
            servers.server(database).remember(statement, params, result)


@dataclass(slots=True)
class Capture:
    """One connection's share of a recording."""

    recording: Recording
    database: str
    has_written: bool = False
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
        capture = recording.state[key] = cls(recording, database)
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
        if not results:
            self.recording.lose("unhooked", NO_ANSWER)
            return None
        statement, params = statements.read(query, template)
        if statement.kind is not Kind.SEVERAL:
            return self._add(statement, params, results[-1], started, error)
        script = [statements.parse(sql) for sql in statements.split(query.sql)]
        if len(results) == 1:
            # The driver does not tell which statement failed. To the application it is as if the first one had.
            results = results if results[0].error else [*(Result() for _ in script[1:]), *results]
        for statement, result in zip(script, results, strict=False):
            self._add(statement, [], result, started, error)
        return None

    def declare(self, cursor: str, call: Call) -> None:
        if call.answer is not None:
            rows = [call.answer["rows"]]
            call.answer.update(tag="", rows=lambda: b"".join(rows), is_partial=call.answer.get("is_partial", False))
            self._cursors[cursor] = call, rows

    def fetch(self, cursor: str, result: Result, error: BaseException | None) -> None:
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
        self, statement: Statement, params: Params, result: Result, started: float, error: BaseException | None
    ) -> Call | None:
        kind = statement.kind
        if kind is Kind.WRITE:
            self.has_written = True
        elif kind is not Kind.READ and not self._is_call(statement, params, result, error):
            return None
        if statement.cursor:
            result.is_complete = False
        call = Call(KIND, {"sql": statement.sql, "params": params, "database": self.database}, kind is not Kind.READ)
        if result.error:
            call.error = error_of(result.error, _name_of(error))
        if result.rows or not result.error:
            call.answer = result.to_answer()
        size = len(statement.sql) + len(result.rows) + _COLUMN_SIZE * len(result.columns)
        self.recording.add(call, started, size + sum(map(len, filter(None, params))))
        if statement.cursor:
            self.declare(statement.cursor, call)
        return call

    def _is_call(self, statement: Statement, params: Params, result: Result, error: BaseException | None) -> bool:
        """Follows a statement that is neither a read nor a write."""
        match statement.kind:
            case Kind.BEGIN:
                self.has_written = False
            case Kind.ROLLBACK_TO:
                return self.has_written
            case Kind.END:
                has_written, self.has_written = self.has_written, False
                if result.error and not has_written:
                    self.recording.lose("unhooked", not_covered("a failed COMMIT of a transaction with no write"))
                return has_written
            case Kind.FETCH:
                result.is_complete = not statement.limit or result.tag != f"FETCH {statement.limit}"
                self.fetch(statement.cursor, result, error)
            case Kind.LOOKUP:
                server = servers.server(self.database)
                server.remember(statement, params, result)
                self.document["lookups"] = server.lookups
            case Kind.UNCOVERED:
                self.recording.lose("unhooked", not_covered(statement.verb))
        return False


def _name_of(error: BaseException | None) -> str:
    return f"{type(error).__module__}.{type(error).__qualname__}"
