import pytest
from msgspec.structs import replace

from neo.record import UNCOMPARED, Sandboxed
from tests.batch.pairing.sandbox.requests import judged, sandboxed, titles
from tests.batch.stores import blind_spots_of, compared, upload
from tests.sandbox.calls.made import mail, query
from tests.support.records import a_response

FAILURE = a_response("", status=500)
WRITE = query("INSERT INTO orders (total) VALUES ($1)", "5")


def read(table, key="1", **facts):
    return query(f"SELECT id, name FROM {table} WHERE id = $1", str(key), **facts)


def window(folder, base_of, new_of, size=12):
    groups = (sandboxed(n, base_of(n), new_of(n), process=f"p{n % 2}") for n in range(size))
    return compared(upload(folder, *groups))


def test_a_lost_prefetch_is_one_cause_with_the_number_of_queries(tmp_path):
    shared = [read("basket", key) for key in range(9)]
    base = [*shared, query("SELECT * FROM image WHERE id IN (1, 2)"), query("SELECT * FROM stock WHERE id IN (1, 2)")]
    new = [*shared, *(read("image", key) for key in range(20)), *(read("stock", key) for key in range(13))]
    delta = judged(tmp_path, base, new)
    assert titles(delta) == ["11 queries became 42, with more of SELECT image and SELECT stock"]
    assert blind_spots_of(delta, "read_from")[0].count == 3


def test_a_read_that_is_repeated_is_an_issue_at_once(tmp_path):
    assert judged(tmp_path, [read("a")], [read("a")] * 2, times=1).verdict == "issues"


@pytest.mark.parametrize("cold_side", ["N", "N+1"])
def test_what_each_process_reads_once_is_no_issue(tmp_path, cold_side):
    sides = [lambda n: [read("a")], lambda n: [read("a"), *[read("content_type", n // 2)] * (n < 4)]]
    delta = window(tmp_path, *(reversed(sides) if cold_side == "N" else sides))
    assert (delta.verdict, delta.totals.noise) == ("pass", 4)
    assert "fill a cache" in delta.findings[0].reason


def test_a_cache_that_expires_on_each_side_in_turn_is_no_issue(tmp_path):
    flags = [read("flags", seen=3)]
    assert window(tmp_path, lambda n: flags * (n % 6 == 0), lambda n: flags * (n % 6 == 3)).verdict == "pass"


@pytest.mark.parametrize(
    ("new_of", "size"),
    [
        (lambda n: [read("flags", seen=n // 2)], 12),
        (lambda n: [read("flags", seen=n // 2)] * (n in (0, 2)), 12),
        (lambda n: [read("orders", n)], 3),
        (lambda n: [read("orders", n, source="none")] * (n in (0, 2)), 12),
        (lambda n: [read("orders", n)] * (n % 4 == 0), 48),
    ],
    ids=[
        "in every request",
        "twice in one process",
        "with new values",
        "unanswered twice",
        "with new values, now and then",
    ],
)
def test_a_new_query_is_an_issue(tmp_path, new_of, size):
    assert window(tmp_path, lambda n: [], new_of, size).verdict == "issues"


def test_a_read_that_is_always_dropped_or_changed_is_an_issue(tmp_path):
    assert titles(judged(tmp_path / "a", [read("a"), read("b")], [read("a")])) == [
        "2 queries became 1: SELECT b is made less often (1 became 0)"
    ]
    limited = [[query(f"SELECT id FROM a LIMIT {limit}")] for limit in (20, 21)]
    assert titles(judged(tmp_path / "b", *limited)) == ["SELECT a: the condition on limit 20 became 21"]


def test_a_difference_after_read_from_says_so(tmp_path):
    delta = judged(tmp_path, [], [read("a")], reply=a_response({"ok": False}))
    (finding,) = (one for one in delta.findings if one.comparator == "json")
    assert "In 3 of 3 pairs, N+1 read from --read-from" in finding.reason


def test_replies_that_differ_only_after_read_from_are_one_cause(tmp_path):
    reply = a_response({"ok": False, "lines": 2})
    assert len(titles(judged(tmp_path / "a", [], [], reply=reply))) == 2
    assert titles(judged(tmp_path / "b", [], [read("a")], reply=reply)) == [
        "0 queries became 1, with more of SELECT a",
        "Replies differ where N+1 read from --read-from, perhaps only because that data is newer",
    ]


@pytest.mark.parametrize(
    ("unanswered", "title"),
    [
        (read("offer"), "N+1 makes a query that N does not, and gets no answer: SELECT offer"),
        (query("SELECT id, name, size FROM b WHERE id = $1", "1"), "SELECT b now reads size"),
        (query("SELECT id FROM b WHERE id = $1"), "SELECT b no longer reads name"),
        (read("b", 2), "SELECT b: the condition on id 1 became 2"),
    ],
)
def test_the_first_divergence_is_the_one_finding(tmp_path, unanswered, title):
    new = [read("a"), replace(unanswered, source="none"), read("error_log", source="none"), query("ROLLBACK")]
    delta = judged(tmp_path, [read("a"), read("b"), WRITE, mail("Hi")], new, reply=FAILURE, diverged=True)
    assert (titles(delta), len(delta.findings)) == ([title], 1)
    assert delta.routes[0].new_statuses == {"diverged": 3}
    assert "--read-from" in blind_spots_of(delta, "uncompared")[0].cause


def test_a_divergence_that_is_accepted_or_a_cold_cache_is_never_green(tmp_path):
    options = {"reply": FAILURE, "diverged": True}
    calls = [WRITE], [read("content_type", source="none")]
    cold = judged(tmp_path / "a", *calls, times=1, **options)
    rule = f"[[accept]]\nfingerprint = '{cold.findings[0].fingerprint}'\nreason = 'Meant'"
    for delta in (cold, judged(tmp_path / "b", *calls, rules=rule, **options)):
        assert (delta.verdict, delta.totals.uncompared) == ("inconclusive", delta.totals.pairs)
        assert "--read-from" in delta.reasons[0]


@pytest.mark.parametrize(
    ("sqlstate", "message", "name"),
    [("42703", "column b.size does not exist", "column size"), ("42P01", 'relation "b" does not exist', "table b")],
)
def test_what_the_database_lacks_is_named_as_a_migration(tmp_path, sqlstate, message, name):
    failed = query('SELECT "b"."size" FROM "b"', error={"sqlstate": sqlstate, "message": message}, source="none")
    delta = judged(tmp_path, [read("b"), WRITE], [failed], times=1, reply=FAILURE)
    assert titles(delta) == [f"SELECT b needs a migration: {name} does not exist in production's database"]


def test_other_statements_with_the_missing_column_are_the_same_cause(tmp_path):
    error = {"sqlstate": "42703", "message": "column b.size does not exist"}
    changes = {
        "/list": (query("SELECT id FROM b"), query("SELECT id, size FROM b", error=error, source="none")),
        "/lock": (query("SELECT id FROM b FOR UPDATE"), query("SELECT id, size FROM b FOR UPDATE", source="none")),
        "/add": (query("INSERT INTO b (id) VALUES (1)"), query("INSERT INTO b (id, size) VALUES (1, 2)")),
        "/other": (query("INSERT INTO c (id) VALUES (1)"), query("INSERT INTO c (id, size) VALUES (1, 2)")),
    }
    groups = (sandboxed(n, [base], [new], path=path) for n, (path, (base, new)) in enumerate(changes.items()))
    assert sorted(titles(compared(upload(tmp_path, *groups)))) == [
        "INSERT c now sets size",
        "SELECT b needs a migration: column size does not exist in production's database, with 2 other differences",
    ]


@pytest.mark.parametrize("cause", ["no_capture", "fenced", "no_agent"])
def test_an_uncompared_request_is_a_blind_spot_with_its_cause(tmp_path, cause):
    base, new = sandboxed(1, [], [], reply=FAILURE, uncompared=cause)
    records = [replace(base, sandbox=Sandboxed(uncompared=cause))] if cause == "no_capture" else [base, new]
    delta = compared(upload(tmp_path, records))
    assert (delta.verdict, delta.findings, delta.totals.uncompared) == ("inconclusive", [], 1)
    assert UNCOMPARED[cause] in delta.reasons[0]
    assert UNCOMPARED[cause] in blind_spots_of(delta, "uncompared")[0].cause


@pytest.mark.parametrize(
    ("checkouts", "verdict"),
    [
        (["fenced"], "inconclusive"),
        (["unhooked", "no_capture"], "inconclusive"),
        (["no_capture"], "pass"),
        (["fenced", None], "pass"),
    ],
)
def test_a_rare_route_that_the_sandbox_can_never_compare_is_no_pass(tmp_path, checkouts, verdict):
    groups = [sandboxed(number, [], [], path="/cart") for number in range(60)]
    for number, cause in enumerate(checkouts, 60):
        base, new = sandboxed(number, [], [], uncompared=cause)
        is_lost_on_n = cause in ("no_capture", "unhooked")
        groups.append([replace(base, sandbox=Sandboxed(uncompared=cause))] if is_lost_on_n else [base, new])
    delta = compared(upload(tmp_path, *groups))
    assert delta.verdict == verdict
    assert ("no request was compared on POST /checkout" in delta.reasons[-1]) == (verdict == "inconclusive")
