"""Finds the answer to each statement of N+1. No statement is ever performed, except a read by the broker.

A read gets the answer to N's same read, or else the broker's, or else it is a divergence. A write gets the result of
N's same write, or else that of a write of the same kind to the same table, or else a harmless one that is made up.
"""

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from neo_agent.postgresql import guesses, servers, statements
from neo_agent.postgresql.broker import client as broker
from neo_agent.postgresql.capture import IN_FAILED_TRANSACTION, KIND, ask_of, error_of, not_covered
from neo_agent.postgresql.statements import Kind, Params, Statement
from neo_agent.postgresql.values import INT4, TEXT_OID
from neo_agent.postgresql.variables import Variables
from neo_agent.postgresql.wire import Column, Query, Result, error_body
from neo_agent.session import Call, Key, Replaying

# Drivers and frameworks take this SQLSTATE neither for a lost connection nor for a reason to try again.
INTERNAL_ERROR = "XX000"
MAX_BROKER_READS = 200

_NO_ANSWER = "Neo's sandbox has no answer to this read: build N did not make it, and no --read-from has its database."
_NO_START_UP = "Neo's sandbox cannot answer a read outside a request without --read-from."
_NO_MORE_ROWS = "Neo's sandbox has no more rows: build N did not read this far."
_ABORTED = error_body(
    IN_FAILED_TRANSACTION, "current transaction is aborted, commands ignored until end of transaction block"
)
# A read with one of these has a new answer each time.
_VOLATILE = re.compile(r"^EXECUTE\b|\b(nextval|random|gen_random_uuid|uuid_generate_v\d|uuidv\d)\s*\(", re.IGNORECASE)
_CATALOG = re.compile(r"\bFROM\s+\"?(pg_|information_schema\b)", re.IGNORECASE)
_DECLARED_QUERY = re.compile(rb"\sCURSOR\s+(?>WITH(?>OUT)?\s+HOLD\s+)?FOR\s(.*)", re.IGNORECASE | re.DOTALL)
# The classes of errors that say something about the broker or the schema, and not about the rows.
_NOT_ANSWERED = ("08", "0A", "25", "28", "3D", "3F", "40", "42", "53", "54", "55", "57", "58", "XX")


class Caller(NamedTuple):
    """What a hook knows about the statements that its driver is about to send."""

    session: Replaying | None
    site: str | None


class Answer(NamedTuple):
    result: Result
    # It becomes a divergence if the application reads past the end of a result that is not complete.
    call: Call | None = None


class Description(NamedTuple):
    """What the server says of a prepared statement."""

    oids: list[int]
    columns: list[Column]
    error: bytes | None = None


def refusal(words: str) -> Result:
    return Result(error=error_body(INTERNAL_ERROR, words))


def _same(call: Call) -> Hashable:
    return call.ask["database"], call.ask["sql"], tuple(call.ask["params"])


def _same_text(call: Call) -> Hashable:
    return call.ask["database"], call.ask["sql"]


def _same_table(call: Call) -> Hashable:
    statement = statements.parse(call.ask["sql"].encode())
    return (call.ask["database"], statement.verb, statement.table) if statement.table else None


class _Progress:
    """How far N+1 has come through N's calls, on all of a request's connections."""

    def __init__(self, session: Replaying) -> None:
        self.last_write = -1
        self.broker_reads = 0
        # The indexes of N's calls by each of the three keys.
        self.indexes: dict[Hashable, list[int]] = defaultdict(list)
        for index, call in enumerate(session.recorded):
            if call.kind == KIND:
                for key in (_same, _same_text, _same_table) if call.is_write else (_same, _same_text):
                    self.indexes[key, key(call)].append(index)
        for database, known in session.extras.get(servers.MEMBER, {}).items():
            server = servers.server(database)
            server.settings, server.lookups = known["settings"], server.lookups | known["lookups"]
            server.types |= known["types"]

    @classmethod
    def of(cls, session: Replaying) -> "_Progress":
        with session.lock:
            if __name__ not in session.state:
                session.state[__name__] = cls(session)
            progress: _Progress = session.state[__name__]
            return progress


# For each database, the look-ups that were answered "no such type" for want of a capture.
_denied_types: dict[str, set[str]] = defaultdict(set)


@dataclass
class Matcher:
    """Answers the statements of one connection."""

    address: str
    variables: Variables
    has_written: bool = False
    # The database as N knows it.
    database: str = field(init=False)

    def __post_init__(self) -> None:
        self.database = self.address

    def server(self, session: Replaying | None) -> servers.Server:
        if session:
            _Progress.of(session)
            if captured := session.extras.get(servers.MEMBER):
                self.database = servers.as_n_knows_it(self.address, captured)
        return servers.server(self.database)

    def settings(self, session: Replaying | None) -> dict[str, str]:
        server = self.server(session)
        if not server.settings and broker.serves(self.database):
            server.settings = broker.settings()
        return guesses.SETTINGS | server.settings

    def answer(self, caller: Caller, statement: Statement, params: Params, query: Query, has_failed: bool) -> Answer:
        """`has_failed` says that an error has ended the transaction, so that the server would take only its end."""
        session = caller.session
        server = self.server(session)
        if statement.kind in (Kind.END, Kind.ROLLBACK_TO):
            return Answer(self._end(caller, statement, has_failed))
        if statement.kind is Kind.UNCOVERED:
            if session:
                session.give_up("unhooked", not_covered(statement.verb))
            return Answer(refusal(not_covered(statement.verb)))
        if statement.kind in (Kind.READ, Kind.WRITE) and session:
            call = self._call(statement, params)
            result = self._write(session, call, statement) if call.is_write else self._read(session, call)
            if has_failed and (result is None or call.source != "same"):
                result = Result(error=_ABORTED)
                if call.matched is None:
                    call.source = "made_up"
            call.site = caller.site
            return Answer(result or self._read_from(session, call, statement, query), call)
        if has_failed:
            return Answer(Result(error=_ABORTED))
        match statement.kind:
            case Kind.READ:
                return Answer(self._read_at_start_up(statement, query))
            case Kind.WRITE:
                return Answer(guesses.made_up_write(statement, []))
            case Kind.LOOKUP:
                return Answer(self._lookup(session, server, statement, params, query))
            case Kind.BEGIN:
                self.has_written = False
                self.variables.begin_transaction()
            case Kind.SET:
                value = self.variables.set(statement, params)
                if statement.verb == "SELECT":
                    return Answer(guesses.one_value("set_config", value))
        return Answer(_setup(statement))

    def describe(self, caller: Caller, statement: Statement, query: Query) -> Description:
        """For asyncpg, which asks for the types of a statement before it sends the parameters."""
        session = caller.session
        server = self.server(session)
        guessed = guesses.param_oids(statement.sql)
        if statement.kind is Kind.LOOKUP:
            prefix = f"{statement.sql} ["
            known = next((answer for key, answer in server.lookups.items() if key.startswith(prefix)), None)
            if known is None and broker.serves(self.database) and statement.verb != "SHOW":
                return Description(*broker.describe(query.sql, self._environment()))
            result = Result.from_answer(known) if known else guesses.lookup(statement, self.settings(session))
            # asyncpg ignores added codecs in its own look-ups, which take names.
            return Description(known["types"] if known else [TEXT_OID] * len(guessed), result.columns, result.error)
        if statement.kind is Kind.SET and statement.verb == "SELECT":
            return Description(guessed, guesses.one_value("set_config", None).columns)
        if statement.kind not in (Kind.READ, Kind.WRITE):
            return Description(guessed, _setup(statement).columns)
        call = self._call(statement, [])
        if session and (recorded := _any_recorded(session, call, _same_text)):
            if recorded.answer is None and "types" not in recorded.ask:
                # N failed as early as this, or had no parameters to send.
                return Description([], [], self.answer(caller, statement, [], query, has_failed=False).result.error)
            return Description(recorded.ask.get("types", guessed), _columns(recorded))
        if call.is_write:
            similar = _any_recorded(session, call, _same_table) if session else None
            ask: dict[str, Any] = similar.ask if similar else {"sql": ""}
            oids = guesses.param_oids(statement.sql, ask["sql"], ask.get("types", ()))
            return Description(oids, guesses.returned_columns(statement, _columns(similar)))
        if broker.serves(self.database):
            description = Description(*broker.describe(query.sql, self._environment()))
        elif session:
            description = Description([], [], refusal(_NO_ANSWER).error)
        else:
            result = self._read_at_start_up(statement, query)
            description = Description(guessed, result.columns, result.error)
        if session and description.error:
            session.add(call)
            call.site = caller.site
            if broker.serves(self.database):
                call.error = error_of(description.error, "postgresql.Error")
        return description

    def _call(self, statement: Statement, params: Params) -> Call:
        return Call(KIND, ask_of(self.database, statement, params), is_write=statement.kind is not Kind.READ)

    def _read(self, session: Replaying, call: Call) -> Result | None:
        progress = _Progress.of(session)
        with session.lock:
            # If N made this read both before and after the last write, the answers from before it are out of date.
            if progress.indexes.get((_same, _same(call)), [-1])[-1] > progress.last_write:
                while (index := session.peek(call, _same)) is not None and index < progress.last_write:
                    session.take(call, _same)
            recorded = session.match(call, _same)
        if recorded is None or (call.source == "repeated" and _VOLATILE.search(call.ask["sql"])):
            call.source, call.matched = "none", None
            return None
        self._check_types(session, recorded)
        return _result(call, recorded)

    def _write(self, session: Replaying, call: Call, statement: Statement) -> Result:
        self.has_written = True
        if recorded := self._match_write(session, call):
            return guesses.similar_write(statement, _result(call, recorded), recorded.ask["sql"])
        # An earlier write of N to the table tells the types of the columns that this one returns.
        earlier = _any_recorded(session, call, _same_table)
        result = guesses.made_up_write(statement, _columns(earlier))
        call.answer = result.to_answer()
        return result

    def _match_write(self, session: Replaying, call: Call) -> Call | None:
        with session.lock:
            similar = _same_table if session.peek(call, _same_text) is None else _same_text
            recorded = session.match(call, _same, similar)
        if call.matched is None:
            call.source = "made_up"
        else:
            progress = _Progress.of(session)
            progress.last_write = max(progress.last_write, call.matched)
        return recorded

    def _end(self, caller: Caller, statement: Statement, has_failed: bool) -> Result:
        result = Result("ROLLBACK" if has_failed else statement.verb)
        if caller.session and self.has_written:
            call = self._call(statement, [])
            recorded = self._match_write(caller.session, call)
            call.site = caller.site
            if recorded and recorded.error and not has_failed:
                result = _result(call, recorded)
        if statement.kind is Kind.END:
            self.has_written = False
            self.variables.end_transaction(is_committed=result.tag == "COMMIT")
        return result

    def _read_from(self, session: Replaying, call: Call, statement: Statement, query: Query) -> Result:
        if not broker.serves(self.database):
            return refusal(_NO_ANSWER)
        progress = _Progress.of(session)
        progress.broker_reads += 1
        if progress.broker_reads > MAX_BROKER_READS:
            result = refusal(f"--read-from answers at most {MAX_BROKER_READS} reads of one request.")
        else:
            result = self._ask_broker(statement, query)
        if result.error and result.is_complete:
            call.error = error_of(result.error, "postgresql.Error")
            if call.error["sqlstate"].startswith(_NOT_ANSWERED):
                return result
        call.source, call.answer = "read_from", result.to_answer()
        return result

    def _read_at_start_up(self, statement: Statement, query: Query) -> Result:
        if broker.serves(self.database):
            return self._ask_broker(statement, query)
        # A check for a table then finds none, and the CREATE TABLE that follows is not performed.
        return guesses.no_rows(statement) if _CATALOG.search(statement.sql) else refusal(_NO_START_UP)

    def _environment(self) -> dict[str, str]:
        """The variables that the broker sets for a read."""
        settings = servers.server(self.database).settings
        return {name.lower(): value for name, value in settings.items()} | self.variables.current()

    def _ask_broker(self, statement: Statement, query: Query) -> Result:
        if statement.cursor and (declared := _DECLARED_QUERY.search(query.sql)):
            query = query._replace(sql=declared[1])
        return broker.read(query, self._environment())

    def _lookup(
        self, session: Replaying | None, server: servers.Server, statement: Statement, params: Params, query: Query
    ) -> Result:
        key = servers.lookup_key(statement, params)
        if known := server.lookups.get(key):
            return Result.from_answer(known)
        guess = guesses.lookup(statement, self.settings(session))
        # The broker's own transaction would show its own settings, such as being read-only.
        if broker.serves(self.database) and (statement.verb != "SHOW" or guess.error):
            if statement.verb == "SHOW":
                name = statement.sql.split(maxsplit=1)[1].encode()
                query = Query(b"SELECT current_setting($1)", [name], result_formats=query.result_formats)
            return broker.read(query, self._environment())
        if not guess.rows:
            _denied_types[self.address].add(key)
        return guess

    def _check_types(self, session: Replaying, recorded: Call) -> None:
        """A driver that was told at start-up that a type such as hstore does not exist would read it as text."""
        lookups = servers.server(self.database).lookups
        for key in tuple(_denied_types[self.address]):
            if key in lookups and recorded.answer:
                oids = guesses.oids_in(Result.from_answer(lookups[key]))
                if any(column["oid"] in oids for column in recorded.answer["columns"]):
                    session.give_up("unhooked", "N+1 looked up a type of PostgreSQL at start-up: give it --read-from.")


def out_of_rows(answer: Answer) -> bytes:
    """The error for an application that reads on where N or the broker stopped."""
    error = answer.result.error
    if answer.call:
        answer.call.source = "none"
        answer.call.error = error_of(error, "postgresql.Error") if error else None
    return error or error_body(INTERNAL_ERROR, _NO_MORE_ROWS)


def _any_recorded(session: Replaying, call: Call, key: Key) -> Call | None:
    """N's next unused call with an equal key, or else one that has been used."""
    if key(call) is None or not (indexes := _Progress.of(session).indexes.get((key, key(call)))):
        return None
    index = session.peek(call, key)
    return session.recorded[indexes[-1] if index is None else index]


def _columns(recorded: Call | None) -> list[Column]:
    return list(recorded.answer["columns"]) if recorded and recorded.answer else []


def _result(call: Call, recorded: Call) -> Result:
    call.error = recorded.error
    result = Result.from_answer(recorded.answer, recorded.error["response"] if recorded.error else None)
    return replace(result, is_complete=True) if result.error else result


def _setup(statement: Statement) -> Result:
    if statement.verb != "SELECT":
        return Result(statement.verb)
    return guesses.one_value("?column?", "1", INT4)
