import json
import random
import re
import subprocess
import sys
from datetime import UTC, datetime

import msgspec
import pytest

from neo.masking import Masker
from neo.mirror_id import new_id
from neo.record import Operation, Record, Request
from neo.rules import Rules
from neo.sandbox.calls import call_records
from neo.sandbox.envelope import Call
from neo.secret import MaskKey
from tests.sandbox.calls.made import mail, post, query, redis, task

CALLER = Record(
    format=1,
    id=new_id(1),
    side="BASE",
    pool="shop",
    started_at=datetime(2026, 1, 1, tzinfo=UTC),
    request=Request(method="POST", url="/"),
    exchange="e1",
)
MASKER = Masker(Rules().mask, MaskKey.from_secret(b"secret"))


def values_of(call):
    (record,) = call_records([call], CALLER)
    return json.loads(record.request.body_base64)


def stored(*calls):
    return msgspec.json.encode([MASKER.mask(record) for record in call_records(calls, CALLER)]).decode()


def test_each_service_has_its_pool_and_queries_share_a_record():
    calls = [query("SELECT a FROM b WHERE id = $1", str(n)) for n in range(300)]
    calls += [redis("GET a"), mail("Hi"), task("ship"), post("https://Pay.test:8443/charges", "{}")]
    records = call_records([query("SELECT 1", is_setup=True), *calls], CALLER)
    assert [record.pool for record in records] == ["postgresql", "redis", "mail", "tasks", "pay.test"]
    assert {record.parent for record in records} == {"e1"}
    assert len({record.exchange for record in records}) == 5
    assert records[0].sandbox.operations == [Operation("SELECT", "b", {"columns": "a", "WHERE": "id = ?"})]
    assert [facts.index for facts in records[0].sandbox.calls] == list(range(1, 301))


@pytest.mark.parametrize(
    "call",
    [
        query('INSERT INTO "t" ("a", "b") VALUES ($1, $2), ($3, NULL) RETURNING "t"."id"', "1", "x y", "2"),
        query("INSERT INTO t (a, b) VALUES (1, 'x y'::text), (2, NULL) ON CONFLICT DO NOTHING"),
        query(
            'INSERT INTO "t" ("a", "b") SELECT * FROM UNNEST(($1)::integer[], ($2)::varchar(20)[])',
            "{1,2}",
            '{"x y",NULL}',
        ),
        query(
            "INSERT INTO t (a, b) SELECT p0::NUMERIC(10, 2), p1::VARCHAR FROM (VALUES ($1::NUMERIC(10, 2), $2::VARCHAR,"
            " 0), ($3, $4, 1)) AS imp_sen(p0, p1, sen_counter) ORDER BY sen_counter RETURNING t.id",
            *("1", "x y", "2", None),
        ),
        Call(
            kind="postgresql", ask={"sql": "INSERT INTO t (a, b) VALUES ($1, $2)", "many": [["1", "x y"], ["2", None]]}
        ),
    ],
)
def test_every_way_of_inserting_gives_the_same_rows(call):
    assert values_of(call) == [[{"set": {"t": {"a": "1", "b": "x y"}}}, {"set": {"t": {"a": "2", "b": None}}}]]


def test_a_column_of_the_statements_own_table_is_written_without_its_schema():
    (record,) = call_records([query('DELETE FROM app."user" WHERE app."user".id IN ($1::INTEGER, 2)', "1")], CALLER)
    assert record.sandbox.operations == [Operation("DELETE", "user", {"WHERE": "id IN (?)"})]


def test_conditions_are_named_by_their_columns():
    sql = "SELECT u.id FROM people u JOIN t ON t.u = u.id WHERE UPPER(u.email::text) = UPPER($1) AND t.id = ANY($2)"
    assert values_of(query(f"{sql} AND t.n IN (4, 5) LIMIT 21", "a@b.c", "{7}")) == [
        [{"where": {"people": {"email": "a@b.c"}, "t": {"id": "{7}", "n": ["4", "5"]}, "": {"limit": "21"}}}]
    ]


@pytest.mark.parametrize(
    "call",
    [
        query("UPDATE t SET password = 'Zebulon' WHERE id = 1"),
        query("UPDATE t SET last_name = $1::varchar", "Zebulon"),
        query("UPDATE t SET last_name = CASE WHEN id = 1 THEN E'Zebulon\\'s' END"),
        query("UPDATE shipping_address SET notes = $$Zebulon$$"),
        query("UPDATE django_session SET session_data = $1", "Zebulon"),
        query("INSERT INTO t (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET password = 'Zebulon'"),
        query("INSERT INTO t VALUES ('Zebulon')"),
        query("SELECT a FROM t WHERE data ->> 'surname' = $1 -- Zebulon", "Zebulon"),
        query("SELECT find('Zebulon') /* Zebulon */"),
        query("SELECT a FROM t WHERE (a, b) = ('Zebulon', 1)"),
        query("UPDATE this is no SQL 'Zebulon' ,, $1", "Zebulon"),
        query("SELECT 'Zebulon"),
        query("CALL greet('Zebulon')"),
        query("DO $body$ BEGIN PERFORM Zebulon; END $body$"),
        query("SELECT a FROM t", error={"sqlstate": "42703", "message": 'column "Zebulon" does not exist'}),
        redis("SET cart:Zebulon Zebulon EX 60"),
        redis("GET :1:django.contrib.sessions.cacheZebulon"),
        redis("HSET user:7 password Zebulon"),
        redis("HSET scores Zebulon 1"),
        redis("AUTH Zebulon"),
        mail("Hi", to="Zebulon@example.com"),
        query("SELECT U&'Zebulon', N'Zebulon', $a$Zebulon$a$, 'x' \n 'Zebulon', 'it''s Zebulon'"),
        task("greet", "\udc80", b"Zebulon"),
        task("greet", last_name="Zebulon"),
        post("https://pay.test/", "{}", [("Authorization", "Bearer Zebulon")]),
    ],
)
def test_no_personal_value_is_stored(call):
    assert "zebulon" not in stored(call).lower()


def test_no_arrangement_of_sql_raises_or_leaves_a_literal_in_the_text():
    draw = random.Random(1)
    keywords = "SELECT FROM WHERE SET VALUES INTO ON CONFLICT DO UPDATE date AS"
    words = f"{keywords} ( ) , = t a $1 $9 'Zebulon' 90210 :: ;".split()
    for _ in range(400):
        start = draw.choice(["SELECT", "INSERT INTO t (a)", "UPDATE t SET a =", "DELETE FROM", "WITH"])
        (record,) = call_records([query(" ".join([start, *draw.choices(words, k=draw.randint(0, 6))]), "x")], CALLER)
        assert not re.search("Zebulon|90210", repr(record.sandbox))


def test_two_sendings_of_a_mail_are_equal():
    assert values_of(mail("Total: £5")) == values_of(mail("Total: £5"))
    assert values_of(mail("Total: £5"))["text"] == "Total: £5\n"


def test_no_header_of_a_mail_hides_another_or_the_envelope():
    call = mail("Hello")
    headers = b"Sender: desk@example.com\nX-Tag: order\nX-Tag: paid\n"
    values = values_of(Call(kind="mail", ask=call.ask | {"message": headers + call.ask["message"]}, is_write=True))
    assert (values["sender"], values["x-tag"]) == (["shop@example.com", "desk@example.com"], ["order", "paid"])


def test_sqlglot_is_loaded_only_for_a_query():
    code = "import sys, neo.sandbox.calls, neo.batch.run; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
