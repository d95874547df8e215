import pytest
from msgspec.structs import replace

from neo.batch.show import find_id, print_id
from neo.reports.html.report import html_files
from neo.rules import Rules
from tests.batch.pairing.sandbox.requests import judged, sandboxed, titles
from tests.batch.stores import SECRET, blind_spots_of, compared, upload
from tests.sandbox.calls.made import mail, post, query, redis, task
from tests.support.records import START, a_response

COMMIT, ROLLBACK = query("COMMIT"), query("ROLLBACK")
READ = query("SELECT id, title FROM product WHERE id = $1", "7")
LOCK = query("SELECT id FROM stock WHERE id = $1 FOR UPDATE", "7")


def order(total="52.42", placed=f"{START:%Y-%m-%d} 10:00:00.000001+00:00", table="orders"):
    sql = f'INSERT INTO "{table}" ("total_incl_tax", "placed") VALUES ($1, $2) RETURNING "id"'
    return query(sql, total, placed)


def line(*quantities):
    rows = ", ".join(f"(${number})" for number in range(1, len(quantities) + 1))
    return query(f"INSERT INTO line (quantity) VALUES {rows}", *map(str, quantities))


def charge(amount):
    return post("https://pay.test/v1/charges", f'{{"amount": {amount}, "currency": "gbp"}}')


CHANGES = {
    "UPDATE address no longer sets notes": (
        [query("UPDATE address SET line1 = $1, notes = $2 WHERE id = $3", "4 Elm Row", "Ring twice", "7")],
        [query("UPDATE address SET line1 = $1 WHERE id = $2", "4 Elm Row", "7")],
    ),
    "UPDATE product no longer sets a and b": (
        [query("UPDATE product SET a = 1, b = 2, c = 3 WHERE id = 7")],
        [query("UPDATE product SET c = 3 WHERE id = 7")],
    ),
    "UPDATE address: line1 changed": (
        [query("UPDATE address SET line1 = $1", "4 Elm Row")],
        [query("UPDATE address SET line1 = $1", "5 Elm Row")],
    ),
    "INSERT orders: total_incl_tax 52.42 became 47.47": ([order()], [order("47.47")]),
    "INSERT orders: total_incl_tax 52.42 became null": ([order()], [order(None)]),
    "POST pay.test/v1/charges: amount 5242 became 5200": ([charge(5242)], [charge(5200)]),
    "POST pay.test/v1/charges: amount 990 became 99000": (
        [post("https://pay.test/v1/charges", '{"amount": 990}', [("Content-Length", "15")])],
        [post("https://pay.test/v1/charges", '{"amount": 99000}', [("Content-Length", "17")])],
    ),
    "POST pay.test/v1/charges: header idempotency-key is gone": (
        [post("https://pay.test/v1/charges", "{}", [("Idempotency-Key", "order-7")])],
        [post("https://pay.test/v1/charges", "{}")],
    ),
    "POST pay.test/v1/charges: 1 call became 2": ([charge(1)], [charge(1), replace(charge(1), source="none")]),
    "No mail is sent": ([mail("Thanks")], []),
    "1 mail became 2": ([mail("Thanks")], [mail("Thanks"), mail("Thanks")]),
    "The mail: its recipients changed, with 1 other difference": ([mail("Hi")], [mail("Hi", to="bob@example.com")]),
    "COMMIT became ROLLBACK, as for INSERT orders": ([order(), COMMIT], [order(), ROLLBACK]),
    "COMMIT became ROLLBACK, as for INSERT line": (
        [order(), line(1), COMMIT],
        [order(), line(1), query("ROLLBACK TO SAVEPOINT s1"), COMMIT],
    ),
    "No COMMIT follows the writes, as for INSERT orders": ([order(), COMMIT], [order()]),
    "UPDATE stock no longer has its WHERE": (
        [query("UPDATE stock SET n = 0 WHERE id = $1", "7")],
        [query("UPDATE stock SET n = 0")],
    ),
    "UPDATE stock: the condition on id 7 became 8": (
        [query("UPDATE stock SET n = 0 WHERE id = $1", "7")],
        [query("UPDATE stock SET n = 0 WHERE id = $1", "8")],
    ),
    "UPDATE stock: n n - ? became n + ?": (
        [query("UPDATE stock SET n = n - $1", "2")],
        [query("UPDATE stock SET n = n + $1", "2")],
    ),
    "DELETE line was added": ([order()], [order(), query("DELETE FROM line WHERE id = 7")]),
    "INSERT line: 3 rows became 2": ([line(1), line(2), line(3)], [line(1, 3)]),
    "SELECT stock no longer locks its rows": ([LOCK], [query("SELECT id FROM stock WHERE id = $1", "7")]),
    "SELECT pg_advisory_xact_lock() is gone": ([query("SELECT pg_advisory_xact_lock(5)")], []),
    "Task ship: express true became false": ([task("ship", 7, express=True)], [task("ship", 7, express=False)]),
    "Task ship is no longer sent": ([task("ship", 7)], []),
    "Redis SET cart:*: expiry 600 became 60": ([redis("SET cart:7 1 EX 600")], [redis("SET cart:7 1 EX 60")]),
    "Redis SET session:*: expiry 1209600 became 300": (
        [redis("SET session:a 1 EX 1209600")],
        [redis("SET session:a 1 EX 300")],
    ),
    "UPDATE settings: dark true became false": (
        [query("UPDATE settings SET data = $1", '{"dark": true, "n": 1}')],
        [query("UPDATE settings SET data = $1", '{"n": 1, "dark": false}')],
    ),
    # In a reply, each of these would pass for noise.
    "UPDATE job: request_id 3f2b8c1d9e7a4b60 became 9a1c4e7f2b5d8a03": (
        [query("UPDATE job SET request_id = $1", "3f2b8c1d9e7a4b60")],
        [query("UPDATE job SET request_id = $1", "9a1c4e7f2b5d8a03")],
    ),
    "UPDATE job: due 2030-01-01 10:00:00 became 2030-01-01 10:00:30": (
        [query("UPDATE job SET due = $1", "2030-01-01 10:00:00")],
        [query("UPDATE job SET due = $1", "2030-01-01 10:00:30")],
    ),
}


@pytest.mark.parametrize("title", CHANGES)
def test_a_changed_write_is_one_cause_although_the_replies_are_equal(tmp_path, title):
    base, new = CHANGES[title]
    delta = judged(tmp_path, [READ, *base], [READ, *new], times=1)
    assert titles(delta) == [title]
    assert delta.causes[0].severity in ("critical", "high")
    assert delta.causes[0].routes == ["POST /checkout"]
    assert (delta.totals.pairs, delta.totals.issue) == (1, 1)


@pytest.mark.parametrize(
    ("base", "new"),
    [
        ([order()], [order(placed=f"{START:%Y-%m-%d} 10:00:00.400000+00:00")]),
        ([order(table="auth_user")], [order(placed=f"{START:%Y-%m-%d} 10:00:01+00:00", table="auth_user")]),
        ([order("52.40")], [order("52.4")]),
        ([line(1), line(2)], [line(2, 1)]),
        ([mail("Thanks"), charge(1), order()], [order(), charge(1), mail("Thanks")]),
        ([READ, ROLLBACK], [READ, COMMIT]),
    ],
)
def test_calls_with_the_same_effect_are_no_difference(tmp_path, base, new):
    delta = judged(tmp_path, base, new)
    assert (delta.verdict, delta.findings) == ("pass", [])


def test_hundreds_of_queries_leave_a_request_one_pair_without_latency(tmp_path):
    calls = [READ] * 300 + [line(number) for number in range(300)] + [mail("Hi"), redis("GET a")]
    delta = judged(tmp_path, calls, calls)
    assert (delta.totals.pairs, delta.totals.identical) == (3, 3)
    assert [(route.pool, route.latency) for route in delta.routes] == [("shop", None)]
    assert list(delta.totals_by_pool) == ["shop"]


def test_two_edits_in_the_same_requests_are_two_causes_and_one_edit_is_one(tmp_path):
    groups = [
        sandboxed(
            number,
            [order(f"{number}2.42"), mail(f"Total: {number}2.42"), charge(f"{number}242")],
            [order(f"{number}0.47"), mail(f"Total: {number}0.47"), charge(f"{number}200")],
        )
        for number in range(1, 6)
    ]
    assert sorted(titles(compared(upload(tmp_path, *groups)))) == [
        "INSERT orders: total_incl_tax 12.42 became 10.47, with 1 other difference",
        "POST pay.test/v1/charges: amount 1242 became 1200",
    ]


def test_a_row_that_is_saved_twice_with_the_same_wrong_value_is_named_once(tmp_path):
    base, new = ([order(total), query("UPDATE orders SET total_incl_tax = $1", total)] for total in ("52.42", "47.47"))
    assert titles(judged(tmp_path, base, new)) == ["INSERT and UPDATE orders: total_incl_tax 52.42 became 47.47"]


def test_a_masked_value_goes_with_the_one_write_that_changed_beside_it(tmp_path):
    base = [query("INSERT INTO log (password) VALUES ('one')"), order()]
    new = [query("INSERT INTO log (password) VALUES ('two')"), order("47.47")]
    assert titles(judged(tmp_path, base, new)) == [
        "INSERT orders: total_incl_tax 52.42 became 47.47, with 1 other difference"
    ]


@pytest.mark.parametrize(
    ("sent", "title"), [(mail("Hi"), "No mail is sent"), (charge(1), "POST pay.test/v1/charges is gone")]
)
def test_a_lost_call_is_named_before_the_row_that_logs_it_and_the_reads_that_prepared_it(tmp_path, sent, title):
    base = [READ, query("INSERT INTO log (kind) VALUES ('sent')"), sent]
    assert titles(judged(tmp_path, base, [])) == [f"{title}, with 2 other differences"]


def test_more_reads_stay_apart_from_a_write_that_is_gone(tmp_path):
    other = query("SELECT id FROM offer")
    assert len(titles(judged(tmp_path, [READ, other, mail("Hi")], [READ, READ]))) == 2


def test_the_lost_column_that_the_visitor_sent_is_named_first(tmp_path):
    base, new = query("UPDATE t SET a = 1, b = 1, c = 1, d = 1, e = 1, notes = 'x'"), query("UPDATE t SET a = 1")
    assert titles(judged(tmp_path, [base], [new], body="notes=x")) == ["UPDATE t no longer sets notes, b, c and 2 more"]


def test_the_writes_that_a_failure_skips_add_no_finding(tmp_path):
    delta = judged(
        tmp_path, [order(), line(1), COMMIT, mail("Hi")], [order(), ROLLBACK], reply=a_response("", status=500)
    )
    assert [finding.path for finding in delta.findings] == ["status"]


def test_a_rule_accepts_one_edit_of_a_write_and_no_other(tmp_path):
    (finding,) = judged(tmp_path / "a", [order()], [order("47.47")]).findings
    edit = finding.edits[0].text
    rules = f"[[accept]]\nfingerprint = '{finding.fingerprint}'\nreason = 'Meant'\nedits = ['{edit}']"
    assert judged(tmp_path / "b", [order()], [order("47.47")], rules=rules).verdict == "pass"
    assert judged(tmp_path / "c", [order()], [order("1.11")], rules=rules).verdict == "issues"


def test_a_call_whose_record_is_missing_is_not_taken_for_a_dropped_call(tmp_path):
    records = sandboxed(1, [order(), mail("Hi")], [order(), mail("Hi")])
    delta = compared(upload(tmp_path, [one for one in records if (one.side, one.pool) != ("NEW", "mail")]))
    assert (delta.verdict, delta.findings, delta.totals.unpaired) == ("inconclusive", [], 1)
    assert blind_spots_of(delta, "unpaired")[0].cause == "A record of the request's calls was not stored."


def test_calls_that_masking_withheld_leave_the_pair_uncompared(tmp_path):
    deep = query("UPDATE t SET data = $1", "[" * 400 + "]" * 400)
    delta = judged(tmp_path, [deep, order()], [deep, order("47.47")])
    assert (delta.verdict, delta.totals.uncompared) == ("inconclusive", 3)


def test_what_a_recorder_stored_of_n_alone_is_no_finding(tmp_path):
    records = sandboxed(1, [order()], [order()])
    downstream = replace(records[1], pool="tax", role="recorder", parent="BASE1", exchange="t", sandbox=None)
    assert compared(upload(tmp_path, [*records, downstream])).verdict == "pass"


def test_both_trees_are_folded_around_the_call_that_differs(tmp_path, capsys):
    reads = [query(f"SELECT a FROM table_{number}") for number in range(40)]
    delta = judged(
        tmp_path / "store", [*reads, order(), *reads[:1], COMMIT], [*reads, order("47.47"), *reads[:1], COMMIT]
    )
    example = delta.findings[0].examples[0]
    for (root,) in (example.base_calls, example.new_calls):
        assert [(call.method, call.target, call.differs) for call in root.calls] == [
            ("", "41 other calls", False),
            ("INSERT", "orders", True),
            ("COMMIT", "", False),
        ]
    assert 'total_incl_tax = "47.47"' in example.new_context
    assert b"41 other calls" in dict(html_files(delta, "delta.json"))["index.html"]
    print_id(find_id(str(tmp_path / "store"), example.id, Rules(), SECRET), with_messages=False)
    shown = capsys.readouterr().out
    assert shown.count("! ├─ postgresql INSERT orders") == 2
    assert '"52.42" -> "47.47"' in shown
    print_id(find_id(str(tmp_path / "store"), example.id, Rules(), SECRET), with_messages=True)
    assert capsys.readouterr().out.count("SELECT table_39") == 2
