import random
import struct
from contextlib import closing

import psycopg
import psycopg2
import pytest

from neo_agent.postgresql import statements
from neo_agent.postgresql.statements import Kind
from neo_agent.postgresql.values import from_binary
from neo_agent.postgresql.wire import Query


@pytest.mark.parametrize(
    ("sql", "kind", "table"),
    [
        ("/* a; b */ -- c\n (select 2) union (select 3);", Kind.READ, ""),
        ("SELECT ';', \"a;\", $x$;$x$, E'\\';'", Kind.READ, ""),
        ("WITH a AS (SELECT * FROM b FOR UPDATE) SELECT ') DELETE FROM c' FROM a", Kind.READ, ""),
        ("SELECT 'pg_notify('", Kind.READ, ""),
        ('WITH a AS (SELECT 2) UPDATE ONLY shop."Order" SET n = 1', Kind.WRITE, "shop.Order"),
        ("with a as (insert into Public.Items default values returning *) table a", Kind.WRITE, "items"),
        ("SELECT pg_notify('a', 'b')", Kind.WRITE, "pg_notify"),
        ("CALL close_day(1)", Kind.WRITE, "close_day"),
        ("VACUUM", Kind.WRITE, ""),
        ("SELECT 2; DELETE FROM a", Kind.SEVERAL, ""),
        ("end", Kind.END, ""),
        ('RELEASE SAVEPOINT "s1_x2"', Kind.SETUP, ""),
        (";", Kind.SETUP, ""),
        ("SELECT set_config('TimeZone', $1, false)", Kind.SET, ""),
        ("show standard_conforming_strings", Kind.LOOKUP, ""),
        ("FETCH BACKWARD 2 FROM a", Kind.UNCOVERED, ""),
        ("COMMIT PREPARED 'a'", Kind.UNCOVERED, ""),
    ],
)
def test_a_statement_is_told_by_its_words(sql, kind, table):
    statement = statements.parse(sql.encode())
    assert (statement.kind, statement.table) == (kind, table)


def test_any_text_comes_back_out_of_the_statement_that_a_driver_made(postgresql):
    chance = random.Random(1)
    template = "INSERT INTO a VALUES (%s, %s,%s) -- 100%%"
    with psycopg.connect(postgresql.url()) as three, closing(psycopg2.connect(postgresql.url())) as two:
        for _ in range(300):
            parts = ["'", "\\", ", ", ",", ")", "(", "[", "%s", "é", "E", "::text", ";", "NULL", " "]
            params = ["".join(chance.choices(parts, k=chance.randrange(6))) for _ in range(3)]
            merged = psycopg.ClientCursor(three).mogrify(template, params).encode()
            for sql in (merged, two.cursor().mogrify(template, params)):
                statement, found = statements.read(Query(sql), template.encode())
                assert (statement.sql, found) == ("INSERT INTO a VALUES ($1, $2,$3) -- 100%", params)


def test_a_binary_value_is_written_so_that_the_server_reads_it_as_the_same(postgresql):
    values = {
        "numeric": ["0", "-0.00050", "12345678901234567890123456789012345.678", "1e20", "NaN", "-Infinity"],
        "int2": ["-7"],
        "float8": ["0.1", "-1e300"],
        "date": ["1999-12-31"],
        "time": ["23:59:59.5"],
        "timestamp": ["1970-01-01 00:00:00.000001"],
        "interval": ["-1 year 2 days -0.5 seconds"],
        "inet": ["10.0.0.1/8", "::1"],
        "text[]": ["{}", '{{"a,b",NULL},{"NULL","\\\\ \\""}}'],
        "tstzrange": ["empty", "(,2020-01-01Z]"],
    }
    with psycopg.connect(postgresql.url()) as connection:
        for name, written in ((kind, each) for kind in values for each in values[kind]):
            result = connection.execute(f"SELECT %s::{name}", [written], binary=True).pgresult
            found = from_binary(result.get_value(0, 0), result.ftype(0))
            texts = connection.execute(f"SELECT %s::{name}::text, %s::{name}::text", [written, found]).fetchone()
            assert texts[0] == texts[1]


def test_a_binary_value_that_cannot_be_read_is_written_in_hex():
    assert from_binary(struct.pack(">q", 2**63 - 1), 1184) == "\\x7fffffffffffffff"
    assert from_binary(bytes(16), 600) == "\\x" + "00" * 16
