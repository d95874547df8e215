import datetime as dt
from decimal import Decimal
from functools import cache

import psycopg
from psycopg.types import TypeInfo
from psycopg.types.json import Jsonb
from psycopg_pool import ConnectionPool

from database import ODD_TYPES, URL, with_percent_signs

pool = ConnectionPool(URL, min_size=1, max_size=8, check=ConnectionPool.check_connection, open=True)


def script(statements, url=URL, cursor_factory=psycopg.Cursor):
    with psycopg.connect(url, autocommit=True, cursor_factory=cursor_factory) as connection:
        cursors = (connection.execute(with_percent_signs(sql), params or None) for sql, *params in statements)
        return [cursor.fetchall() if cursor.description else cursor.statusmessage for cursor in cursors]


def client_script(statements):
    return script(statements, cursor_factory=psycopg.ClientCursor)


def two_databases(*urls):
    return {url: script([["SELECT current_database()"]], url) for url in urls}


def types():
    values = [Decimal("-0.050"), Jsonb({"a": [1]}), b"\0\xff", [1, None], dt.date(2020, 2, 29), True, None, "it's"]
    with pool.connection() as connection:
        echoed = connection.execute("SELECT %s, %s, %s, %s, %s, %s, %s::int, %s", values).fetchall()
        text, binary = (connection.execute(ODD_TYPES, binary=binary).fetchall() for binary in (False, True))
        return echoed, text, binary, TypeInfo.fetch(connection, "mood").oid


def transactions():
    seen = []
    with pool.connection() as connection:
        with connection.transaction():
            seen += connection.execute("INSERT INTO items (name) VALUES ('kept') RETURNING id")
            try:
                with connection.transaction():
                    connection.execute("INSERT INTO items (id, name) VALUES (%s, 'twice')", [1])
            except psycopg.errors.UniqueViolation as error:
                seen += [error.diag.constraint_name, str(error)]
        try:
            connection.execute("INSERT INTO lines VALUES (-1)")
            seen.append(connection.info.transaction_status)
            connection.commit()
        except psycopg.errors.ForeignKeyViolation as error:
            seen += [str(error), connection.info.transaction_status]
    return seen


def many():
    seen = []
    with pool.connection() as connection:
        for cursor in (connection.cursor(), psycopg.ClientCursor(connection)):
            cursor.executemany("INSERT INTO items (name) VALUES (%s) RETURNING id", [["a"], ["b"]], returning=True)
            seen += [cursor.fetchone(), cursor.nextset(), cursor.fetchone()]
            cursor.executemany("UPDATE items SET price = price WHERE id <= %s", [[1], [2]])
            seen.append(cursor.rowcount)
        try:
            cursor.executemany("INSERT INTO items (id, name) VALUES (%s, 'x')", [[-5], [1], [-6]])
        except psycopg.errors.UniqueViolation as error:
            seen.append(str(error))
            connection.rollback()
    return seen


def cursors(name="reader", count=5):
    with pool.connection() as connection, connection.cursor(name) as cursor:
        cursor.execute("SELECT n FROM generate_series(1, %s) n", [250])
        first = cursor.description[0].name, cursor.fetchone(), cursor.fetchmany(count)
        return first, cursor.execute("SELECT n FROM generate_series(1, 230) n") and sum(n for (n,) in cursor)


def prepared():
    with pool.connection() as connection:
        return [connection.execute("SELECT name FROM items WHERE id = %s", [n % 3]).fetchall() for n in range(12)]


async def asynchronous():
    async with await psycopg.AsyncConnection.connect(URL) as connection, connection.cursor("reader") as reader:
        cursor = connection.cursor()
        await cursor.executemany("INSERT INTO items (name) VALUES (%s) RETURNING id", [["a"], ["b"]], returning=True)
        await reader.execute(ODD_TYPES)
        return await cursor.fetchall(), await reader.fetchall()


def cancel():
    with psycopg.connect(URL) as connection:
        rows = connection.execute("SELECT 7").fetchall()
        connection.commit()
        connection.cancel()
        return rows


def copy():
    with pool.connection() as connection, connection.cursor().copy("COPY (SELECT 7) TO STDOUT") as rows:
        return list(rows.rows())


def pipeline():
    with psycopg.connect(URL) as connection, connection.pipeline():
        return connection.execute("SELECT 7").fetchall()


def stream():
    with pool.connection() as connection:
        return list(connection.cursor().stream("SELECT 7"))


def past_the_hook():
    with pool.connection() as connection:
        return connection.pgconn.exec_(b"UPDATE items SET price = price WHERE id = 1").command_status


@cache
def _kept_connection():
    return psycopg.connect(URL, autocommit=True)


def only_past_the_hook():
    return _kept_connection().pgconn.exec_(b"UPDATE items SET price = price WHERE id = 1").command_status


def with_a_faulty_hook(function):
    from unittest import mock

    with mock.patch(f"neo_agent.postgresql.{function}", side_effect=KeyError):
        return script([["SELECT 7"]])
