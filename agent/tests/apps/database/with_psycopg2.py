import datetime as dt
import io
from contextlib import closing
from decimal import Decimal

import psycopg2.extras
import psycopg2.pool

from database import ODD_TYPES, URL, with_percent_signs

pool = psycopg2.pool.ThreadedConnectionPool(1, 8, URL)


def script(statements):
    with closing(psycopg2.connect(URL)) as connection, connection.cursor() as cursor:
        connection.autocommit = True
        steps = (cursor.execute(with_percent_signs(sql), params) for sql, *params in statements)
        return [cursor.fetchall() if cursor.description else cursor.statusmessage for _ in steps]


def types():
    values = [Decimal("-0.050"), psycopg2.extras.Json({"a": 1}), [1, 2], dt.date(2020, 2, 29), None, "it's, \\", (1, 2)]
    with closing(psycopg2.connect(URL, connection_factory=psycopg2.extras.RealDictConnection)) as connection:
        cursor = connection.cursor()
        cursor.execute("SELECT %s a, %s b, %s c, %s d, %s e, %s f, 1 IN %s g, '%%' h", vars=values)
        echoed = cursor.fetchall()
        cursor.execute(ODD_TYPES)
        return echoed, [{**row, "raw": row["raw"] and bytes(row["raw"])} for row in cursor]


def transactions():
    seen, connection = [], pool.getconn()
    with connection, connection.cursor() as cursor:
        cursor.execute("INSERT INTO items (name) VALUES (%(name)s) RETURNING id", {"name": "kept"})
        seen += cursor.fetchall()
        cursor.execute("SAVEPOINT one")
        try:
            cursor.execute("INSERT INTO items (id, name) VALUES (%s, 'twice')", [1])
        except psycopg2.errors.UniqueViolation as error:
            seen += [error.diag.constraint_name, str(error)]
            cursor.execute("ROLLBACK TO one")
    try:
        with connection:
            connection.cursor().execute("INSERT INTO lines VALUES (-1)")
    except psycopg2.errors.ForeignKeyViolation as error:
        seen += [str(error), connection.get_transaction_status()]
    pool.putconn(connection)
    return seen


def many():
    with closing(psycopg2.connect(URL, cursor_factory=psycopg2.extras.NamedTupleCursor)) as connection:
        cursor = connection.cursor()
        cursor.executemany("UPDATE items SET price = price WHERE id <= %s", ([n] for n in (1, 2)))
        seen = [cursor.rowcount]
        insert = "INSERT INTO items (name) VALUES %s RETURNING id"
        seen += psycopg2.extras.execute_values(cursor, insert, [["a"], ["b;"]], fetch=True)
        psycopg2.extras.execute_batch(cursor, "UPDATE items SET name = name WHERE name = %s", [["a"], ["b;"]])
        try:
            cursor.executemany("INSERT INTO items (id, name) VALUES (%s, 'x')", [[-5], [1], [-6]])
        except psycopg2.errors.UniqueViolation as error:
            seen.append(str(error))
        return seen


def cursors():
    with closing(psycopg2.connect(URL)) as connection:
        one, other = connection.cursor("one"), connection.cursor("other", psycopg2.extras.DictCursor)
        one.execute("SELECT n FROM generate_series(1, %s) n", [250])
        other.execute("SELECT n FROM generate_series(1, 200) n")
        other.itersize = 100
        seen = one.fetchone(), one.fetchmany(5), sum(row["n"] for row in other), len(one.fetchall())
        one.close()
        return seen


def copy():
    with closing(psycopg2.connect(URL)) as connection:
        connection.cursor().copy_expert("COPY (SELECT 7) TO STDOUT", rows := io.StringIO())
        return rows.getvalue()
