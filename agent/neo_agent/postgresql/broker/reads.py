"""What the broker lets through. Each rule also holds if the one before it is fooled.

1. The role can only select.
2. The words of the statement, and of the functions that it calls, name no lock and no notification.
3. The statement runs as a cursor, which the server allows only for one query that writes nothing.
4. The transaction is read-only, has a time limit, and is always rolled back. No notification is then delivered.
5. The session is reset, which frees every advisory lock.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

from neo_agent.postgresql import statements, wire
from neo_agent.postgresql.broker.links import Link
from neo_agent.postgresql.statements import Kind, plain_name
from neo_agent.postgresql.values import ANY_OID, from_python
from neo_agent.postgresql.wire import Query, Result

MAX_SECONDS = 2.0
MAX_ROWS = 10_000
MAX_BYTES = 2 * 1024 * 1024

_FIRST_FETCH, _LARGEST_FETCH = 16, 1024
_REFUSED = "0A000"
_LOCK = re.compile(r"\bfor (no key update|update|key share|share)\b|\bpg_(try_)?advisory_\w+ \(|\block table\b")
_LOCKING_CLAUSE = re.compile(rb"(?is)\sfor\s+(no\s+key\s+update|update|key\s+share|share)\b.*")
_UNDEFINED = ("42703", "42P01")
_NOTIFICATION = re.compile(r"\bpg_notify \(|(^|; |\b(begin|then|else|loop) )notify \w")
# These act outside the transaction, change the session, or run a statement that is given as text.
_EFFECT = re.compile(
    r"\b(dblink\w*|set_config|nextval|setval|pg_(cancel|terminate)_backend|pg_logical_emit_message|query_to_xml\w*) \("
)
_CALL = re.compile(r"([\w$]+) \(")
_VARIABLE = re.compile(r"search_path|timezone|datestyle|intervalstyle|client_encoding|\w+\.[\w.]+")
_SOURCES = b"""SELECT p.prosrc FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
WHERE p.proname = ANY ($1::name[]) AND l.lanname NOT IN ('c', 'internal')
AND p.pronamespace <> 'pg_catalog'::regnamespace"""
_SET_ALL = b"SELECT pg_catalog.set_config(key, value, true) FROM pg_catalog.json_each_text($1)"
_HELD_LOCKS = b"SELECT 1 FROM pg_catalog.pg_locks WHERE locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid()"
# A role has the powers of every role that it can become.
_POWERS = b"""WITH mine AS (SELECT * FROM pg_catalog.pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER'))
SELECT 1, 'is a superuser' FROM mine WHERE rolsuper
UNION ALL SELECT 2, 'can create roles' FROM mine WHERE rolcreaterole
UNION ALL SELECT 3, 'is a member of ' || rolname FROM mine
    WHERE rolname IN ('pg_write_all_data', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend')
UNION ALL SELECT 4, 'can write to ' || c.oid::regclass FROM mine, pg_catalog.pg_class c
    WHERE c.relnamespace <> 'pg_catalog'::regnamespace AND CASE
        WHEN c.relkind = 'S' THEN has_sequence_privilege(mine.oid, c.oid, 'USAGE, UPDATE')
        WHEN c.relkind IN ('r', 'p', 'v', 'f') THEN c.relowner = mine.oid
            OR has_table_privilege(mine.oid, c.oid, 'DELETE, TRUNCATE')
            OR has_any_column_privilege(mine.oid, c.oid, 'INSERT, UPDATE') END
ORDER BY 1, 2 LIMIT 1"""


class StatementError(Exception):
    def __init__(self, body: bytes) -> None:
        super().__init__(wire.error_fields(body).get("M"))
        self.body = body


def select(link: Link, sql: bytes, *values: str) -> list[list[str]]:
    """Runs one of the broker's own statements."""
    result = _run(link, Query(sql, [value.encode() for value in values]))
    return [[wire.text(cell or b"") for cell in row] for row in wire.cells_of(result.rows)]


def power_of_role(link: Link) -> str | None:
    """Why the link's role is unfit, such as "can write to orders"."""
    return next((power for _, power in select(link, _POWERS)), None)


def answer(link: Link, query: Query, variables: dict[str, str], only_describe: bool) -> dict[str, Any]:
    try:
        if statements.parse(query.sql).kind not in (Kind.READ, Kind.LOOKUP):
            _check_words(query.sql)
            raise _refusal("anything but one read")
        if _LOCKING_CLAUSE.search(query.sql):
            _check_schema(link, query, variables)
        called = _check_words(query.sql)
        with _transaction(link, variables):
            if only_describe:
                return dict(zip(("oids", "columns", "error"), link.describe(query.sql), strict=True))
            _check_functions(link, called)
            result = _read(link, query)
            if select(link, _HELD_LOCKS):
                raise _refusal("locks")
            return {"answer": result.to_answer(), "error": result.error}
    except StatementError as error:
        return {"error": error.body}


def _check_schema(link: Link, query: Query, variables: dict[str, str]) -> None:
    """A read that locks rows is refused. If it also needs a migration, that is the more useful error."""
    unlocked = _LOCKING_CLAUSE.sub(b"", query.sql)
    _check_words(unlocked)
    with _transaction(link, variables):
        error = link.run(query._replace(sql=b"EXPLAIN (ANALYZE false) " + unlocked)).error
    if error and wire.error_fields(error).get("C") in _UNDEFINED:
        raise StatementError(error)


def _refusal(what: str) -> StatementError:
    return StatementError(wire.error_body(_REFUSED, f"--read-from refuses {what}."))


def _run(link: Link, query: Query) -> Result:
    result = link.run(query)
    if result.error:
        raise StatementError(result.error)
    return result


def _check_words(sql: bytes) -> set[str]:
    """Returns the names that may be functions."""
    tokens = (token for token in statements.tokens(wire.text(sql)) if not token.endswith(("'", "$")))
    words = " ".join(map(plain_name, tokens))
    if _LOCK.search(words):
        raise _refusal("locks")
    if _NOTIFICATION.search(words):
        raise _refusal("notifications")
    if effect := _EFFECT.search(words):
        raise _refusal(f"{effect[1]}(), which is not a read")
    return set(_CALL.findall(words))


def _check_functions(link: Link, names: set[str]) -> None:
    checked: set[str] = set()
    while names := names - checked:
        checked |= names
        sources = select(link, _SOURCES, from_python(sorted(names)))
        names = {name for (source,) in sources for name in _check_words(source.encode())}


@contextmanager
def _transaction(link: Link, variables: dict[str, str]) -> Iterator[None]:
    select(link, b"BEGIN READ ONLY")
    try:
        wanted = {name: value.strip("'") for name, value in variables.items() if _VARIABLE.fullmatch(name)}
        # Compiling would take seconds for asyncpg's query on types, and cannot pay off within the time limit.
        wanted |= {"jit": "off", "statement_timeout": str(int(MAX_SECONDS * 1000))}
        select(link, _SET_ALL, json.dumps(wanted))
        yield
    finally:
        for sql in (b"ROLLBACK", b"DISCARD ALL"):
            if link.run(Query(sql)).error:
                raise ConnectionError("the session could not be reset")


def _read(link: Link, query: Query) -> Result:
    """Past the cap the result is partial, which is an error only for an application that reads so far."""
    deadline = monotonic() + MAX_SECONDS
    oids = [0 if oid == ANY_OID else oid for oid in query.oids]
    _run(link, Query(b"DECLARE neo_read NO SCROLL CURSOR FOR " + query.sql, query.values, oids, query.formats))
    rows: list[bytes] = []
    size, wanted = 0, _FIRST_FETCH
    while True:
        page = _run(link, Query(b"FETCH %d FROM neo_read" % wanted, result_formats=query.result_formats))
        for row in wire.messages(page.rows):
            size += len(row[1])
            if len(rows) == MAX_ROWS or size > MAX_BYTES:
                cap = _refusal(f"a result of more than {MAX_ROWS:,} rows or {MAX_BYTES >> 20} MB")
                return Result("", page.columns, b"".join(rows), cap.body, is_complete=False)
            rows.append(wire.message(*row))
        if page.tag != f"FETCH {wanted}":
            return Result(f"SELECT {len(rows)}", page.columns, b"".join(rows))
        select(link, b"SET LOCAL statement_timeout = %d" % max(1, (deadline - monotonic()) * 1000))
        # Wide rows are fetched a few at a time, so that little more than the cap is ever held.
        wanted = max(1, min(_LARGEST_FETCH, wanted * 4, MAX_BYTES * len(rows) // size))
