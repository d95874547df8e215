"""The server's side of the wire protocol, for one connection to the stand-in. `matching` chooses the answers."""

import itertools
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from neo_agent.postgresql import guesses, statements, wire
from neo_agent.postgresql.matching import INTERNAL_ERROR, Answer, Caller, Matcher, out_of_rows, refusal
from neo_agent.postgresql.statements import Kind, Statement
from neo_agent.postgresql.variables import Variables
from neo_agent.postgresql.wire import Column, Query, Reader, Result, message
from neo_agent.session import Replaying, describe_bug

UNANNOUNCED = "A statement reached PostgreSQL's driver by a way that the agent does not hook."

_PROTOCOL = 3 << 16
_CANCEL, _ASKS_FOR_ENCRYPTION = 80877102, (80877103, 80877104)
_IDLE, _IN_TRANSACTION, _FAILED = b"I", b"T", b"E"
_WITH_HOLD = re.compile(rb"\sCURSOR\s+WITH\s+HOLD\s", re.IGNORECASE)
_NEED_ANNOUNCING = (Kind.READ, Kind.WRITE, Kind.UNCOVERED)


@dataclass
class _Prepared:
    sql: bytes
    oids: list[int]
    # Set once the client has been told them. It then reads every result of the statement by them.
    columns: list[Column] | None = None


class _Portal:
    """A result, and how much of it has been sent."""

    def __init__(self, statement: Statement, answer: Answer, columns: list[Column], rows: bytes) -> None:
        self.statement = statement
        self.answer = answer
        self.columns = columns
        self.outlives_transaction = False
        self._rows = wire.messages(rows)

    def take(self, limit: int) -> list[bytes]:
        return [message(*row) for row in itertools.islice(self._rows, limit or None)]

    def final_error(self) -> bytes | None:
        """The error that follows the last row."""
        return self.answer.result.error if self.answer.result.is_complete else out_of_rows(self.answer)


class _StatementError(Exception):
    """Its argument is the body of an ErrorResponse."""


class Connection:
    def __init__(self, client: socket.socket, database: str, on_refusal: Callable[[], None]) -> None:
        self.caller: Caller | None = None
        self.template: bytes | None = None
        self.matcher = Matcher(database, Variables({}))
        self._client = client
        self._on_refusal = on_refusal
        self._output: list[bytes] = []
        self._status = _IDLE
        self._reported: dict[str, str] = {}
        self._prepared: dict[bytes, _Prepared] = {}
        self._portals: dict[bytes, _Portal] = {}
        self._cursors: dict[str, _Portal] = {}

    def serve(self, backend_pid: int, session: Replaying | None) -> None:
        """`session` is the request that opens the connection."""
        with self._client, self._client.makefile("rb") as stream, suppress(OSError, EOFError):
            if self._greet(stream, backend_pid, session):
                self._converse(stream)

    def _greet(self, stream: BinaryIO, backend_pid: int, session: Replaying | None) -> bool:
        while (code := (reader := Reader(_read_body(stream))).number(4)) in _ASKS_FOR_ENCRYPTION:
            self._client.sendall(b"N")
        if code == _CANCEL:
            return False
        if code != _PROTOCOL:
            self._output.append(message(b"v", wire.int32(_PROTOCOL), wire.int32(0)))
        start_up = {wire.text(name): wire.text(reader.string()) for name in iter(reader.string, b"")}
        self.matcher.variables = Variables(start_up)
        self._output.append(message(b"R", wire.int32(0)))
        self._report(session)
        self._output.append(message(b"K", wire.int32(backend_pid), wire.int32(0)))
        self._ready()
        return True

    def _converse(self, stream: BinaryIO) -> None:
        is_skipping = False
        while (letter := stream.read(1)) not in (b"", b"X"):
            reader = Reader(_read_body(stream))
            # After an error, the server ignores the extended protocol's messages up to the next Sync.
            if letter not in b"SH" and not is_skipping and (error := self._try(letter, reader)):
                self._output.append(message(b"E", error))
                self._status = _IDLE if self._status == _IDLE else _FAILED
                is_skipping = True
            if letter in b"SQF":
                is_skipping = False
                self._ready()
            elif letter == b"H":
                self._flush()

    def _try(self, letter: bytes, reader: Reader) -> bytes | None:
        session = self.caller.session if self.caller else None
        try:
            self._handle(letter, reader)
        except _StatementError as error:
            return bytes(error.args[0])
        except guesses.CannotConvertError:
            words = "N+1 asked PostgreSQL for a result in other types or formats than N got."
            if session:
                session.give_up("unhooked", words)
            return refusal(words).error
        except Exception as error:
            if session:
                session.give_up("agent_error", describe_bug(error))
            return refusal(f"Neo's agent failed: {describe_bug(error)}.").error
        return None

    def _handle(self, letter: bytes, reader: Reader) -> None:
        match letter:
            case b"Q":
                sql = reader.string()
                is_script = statements.read(Query(sql), self.template)[0].kind is Kind.SEVERAL
                for part in statements.split(sql) if is_script else [sql]:
                    portal = self._open(Query(part), None if is_script else self.template)
                    if portal.columns:
                        self._output.append(wire.row_description(portal.columns))
                    self._execute(portal, 0)
            case b"P":
                name = reader.string()
                self._prepared[name] = _Prepared(reader.string(), reader.numbers(4))
                self._output.append(message(b"1"))
            case b"B":
                name, prepared = reader.string(), self._prepared[reader.string()]
                formats, values = reader.numbers(2), reader.values()
                query = Query(prepared.sql, values, prepared.oids, formats, reader.numbers(2))
                portal = self._portals[name] = self._open(query, self.template, prepared.columns)
                self._output.append(message(b"2"))
            case b"D":
                columns = self._describe(reader.take(1), reader.string())
                self._output.append(wire.row_description(columns) if columns else message(b"n"))
            case b"E":
                self._execute(self._portals[reader.string()], reader.number(4))
            case b"C":
                (self._prepared if reader.take(1) == b"S" else self._portals).pop(reader.string(), None)
                self._output.append(message(b"3"))
            case _:
                raise self._refuse()

    def _describe(self, what: bytes, name: bytes) -> list[Column]:
        if what == b"P":
            return (self._portals.get(name) or self._cursor(wire.text(name))).columns
        prepared = self._prepared[name]
        statement = statements.parse(prepared.sql)
        oids, columns, error = self.matcher.describe(self._caller_of(statement), statement, Query(prepared.sql))
        if error:
            raise _StatementError(error)
        prepared.oids, prepared.columns = oids, wire.in_formats(columns, [])
        self._output.append(message(b"t", wire.numbers(oids, 4)))
        return prepared.columns

    def _open(self, query: Query, template: bytes | None, promised: list[Column] | None = None) -> _Portal:
        statement, params = statements.read(query, template)
        if statement.kind is Kind.FETCH:
            cursor = self._cursor(statement.cursor)
            rows = cursor.take(statement.limit)
            error = None if len(rows) == statement.limit > 0 else cursor.final_error()
            answer = Answer(Result(f"FETCH {len(rows)}", cursor.columns, b"".join(rows), error))
        else:
            caller = self._caller_of(statement)
            answer = self.matcher.answer(caller, statement, params, query, self._status == _FAILED)
            if not answer.result.error:
                self._follow(statement)
            elif statement.kind is Kind.END:
                self._status = _IDLE
            self._report(caller.session)
        result = answer.result
        if result.error and not result.rows and result.is_complete:
            raise _StatementError(result.error)
        if statement.cursor and statement.kind is Kind.READ:
            cursor = self._cursors[statement.cursor] = _Portal(statement, answer, result.columns, result.rows)
            cursor.outlives_transaction = bool(_WITH_HOLD.search(query.sql))
            return _Portal(statement, Answer(Result("DECLARE CURSOR")), [], b"")
        if promised is None:
            return _Portal(statement, answer, result.columns, result.rows)
        columns = wire.in_formats(promised, query.result_formats)
        return _Portal(statement, answer, columns, guesses.convert(result, columns))

    def _execute(self, portal: _Portal, limit: int) -> None:
        rows = portal.take(limit)
        self._output += rows
        if len(rows) == limit > 0:
            self._output.append(message(b"s"))
        elif portal.statement.kind is not Kind.WRITE and (error := portal.final_error()):
            raise _StatementError(error)
        elif portal.statement.verb:
            tag = portal.answer.result.tag or guesses.tag_of(portal.statement, len(rows))
            self._output.append(message(b"C", tag.encode(), b"\0"))
        else:
            self._output.append(message(b"I"))

    def _follow(self, statement: Statement) -> None:
        if statement.kind in (Kind.BEGIN, Kind.ROLLBACK_TO):
            self._status = _IN_TRANSACTION
        elif statement.kind is Kind.END:
            self._status = _IDLE
            self._cursors = {name: cursor for name, cursor in self._cursors.items() if cursor.outlives_transaction}
        elif statement.kind is Kind.CLOSE:
            self._cursors.pop(statement.cursor, None)
        elif statement.verb == "DEALLOCATE":
            name = statement.sql.split()[-1].strip('"').encode()
            if name == b"ALL":
                self._prepared.clear()
            else:
                self._prepared.pop(name, None)
        if self._status == _IDLE and self._portals:
            self._portals.clear()

    def _cursor(self, name: str) -> _Portal:
        if name not in self._cursors:
            raise self._refuse()
        return self._cursors[name]

    def _caller_of(self, statement: Statement) -> Caller:
        """Drivers send some harmless statements from C, such as BEGIN, where no hook can announce them."""
        if caller := self.caller:
            return caller
        if statement.kind in _NEED_ANNOUNCING or (statement.verb == "COMMIT" and self.matcher.has_written):
            raise self._refuse()
        return Caller(None, None)

    def _refuse(self) -> _StatementError:
        self._on_refusal()
        return _StatementError(wire.error_body(INTERNAL_ERROR, UNANNOUNCED))

    def _report(self, session: Replaying | None) -> None:
        """Tells the client of each setting that has changed, as the server does."""
        variables = self.matcher.variables.current()
        settings = self.matcher.settings(session)
        for name in ("TimeZone", "client_encoding"):
            settings[name] = variables.get(name.lower(), settings[name]).strip("'")
        settings["client_encoding"] = settings["client_encoding"].upper().replace("UTF-8", "UTF8")
        for name, value in settings.items() - self._reported.items():
            self._output.append(message(b"S", f"{name}\0{value}\0".encode()))
        self._reported = settings

    def _ready(self) -> None:
        self._output.append(message(b"Z", self._status))
        self._flush()

    def _flush(self) -> None:
        self._client.sendall(b"".join(self._output))
        self._output.clear()


def _read_body(stream: BinaryIO) -> bytes:
    size = int.from_bytes(stream.read(4)) - 4
    if size < 0 or len(body := stream.read(size)) < size:
        raise EOFError
    return body
