from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.postgresql.conftest import application
from tests.support.entry import serving

FRAMEWORKS = [
    ["with_django/checkout"],
    ["with_sqlalchemy/checkout", "psycopg"],
    ["with_sqlalchemy/checkout", "psycopg2"],
    ["with_sqlalchemy/async_checkout", "psycopg"],
    ["with_sqlalchemy/async_checkout", "asyncpg"],
]
FEATURES = [
    *(
        [f"with_{driver}/{feature}"]
        for driver in ("psycopg", "psycopg2", "asyncpg")
        for feature in ("types", "transactions", "many", "cursors")
    ),
    ["with_psycopg/prepared"],
    ["with_psycopg/cancel"],
    ["with_psycopg/asynchronous"],
    ["with_asyncpg/concurrent"],
    ["with_django/pairs"],
]


def assert_identical(outcome):
    assert outcome.capture["lost"] is None
    assert (outcome.new, outcome.reply["status"]) == (outcome.base, 200)
    assert (outcome.reply["uncompared"], outcome.reply["diverged"]) == (None, None)
    assert set(outcome.sources) == {"same"}
    assert sorted(call["matched"] for call in outcome.reply["calls"]) == list(range(len(outcome.capture["calls"])))


@pytest.mark.parametrize("case", FEATURES + FRAMEWORKS, ids=" ".join)
def test_an_unchanged_build_gets_what_n_got_whichever_is_warm(mirror, servers, case):
    # N warms up unsampled. Then it meets a cold N+1, the same one warm, and a cold one with --read-from.
    unsampled = servers[0].request(f"/{case[0]}", "POST", body=str(case[1:]).replace("'", '"'))
    assert unsampled.status == 200, unsampled.body
    for read_from in (False, False, True):
        assert_identical(mirror(*case, read_from=read_from))


def test_n_plus_1_writes_nothing(mirror, postgresql):
    before = int(postgresql.sql("SELECT count(*) FROM items"))
    assert_identical(mirror("with_django/checkout", read_from=True))
    assert int(postgresql.sql("SELECT count(*) FROM items")) == before + 3


def test_requests_that_share_a_pool_keep_their_own_answers(mirror):
    with ThreadPoolExecutor(6) as threads:
        for outcome in threads.map(mirror, ["with_psycopg/transactions", "with_asyncpg/transactions"] * 6):
            assert_identical(outcome)


@pytest.mark.parametrize("read_from", [False, True])
def test_frameworks_connect_at_start_up(mirror, postgresql, reader_url, read_from):
    flags = ["--read-from", reader_url] if read_from else []
    at_start_up = "with_django/connect with_sqlalchemy/create_tables"
    with serving(application(postgresql, "sandbox", flags, AT_START_UP=at_start_up)) as (new,):
        assert "create_tables gave tables" in new.log
        for case in FRAMEWORKS:
            assert_identical(mirror(*case, new=new))
        outcome = mirror("with_django/pairs", new=new)
    if read_from:
        assert_identical(outcome)
    else:
        assert "give it --read-from" in outcome.reply["uncompared"]["detail"]


@pytest.mark.parametrize(
    ("function", "params"),
    [
        ("with_psycopg/types", ["-0.050", '{"a": [1]}', "\\x00ff", "{1,NULL}", "2020-02-29", "true", None, "it's"]),
        ("with_psycopg2/types", ["-0.050", '{"a": 1}', "ARRAY[1,2]", "2020-02-29", None, "it's, \\", "(1, 2)"]),
        (
            "with_asyncpg/types",
            [
                *["-0.050", '{"a": 1}', "\\x00", "{1,NULL}", "2020-02-29 12:00:00+00:00"],
                *["00000000-0000-0000-0000-000000000001", "{glad}", "[1,3)"],
            ],
        ),
    ],
)
def test_parameters_are_text_beside_the_statement(mirror, function, params):
    ask = mirror(function).capture["calls"][0]["ask"]
    assert ask["params"] == params
    assert f"${len(params)}" in ask["sql"]


def test_a_checkout_reads_as_the_engineer_wrote_it(mirror):
    outcome = mirror("with_django/checkout")
    calls = outcome.capture["calls"]
    assert [(call["ask"]["sql"].split()[0], call["is_write"]) for call in calls] == [
        *[("INSERT", True), ("INSERT", True), ("ROLLBACK", True), ("INSERT", True)],
        *[("SELECT", False), ("SELECT", False), ("COMMIT", True)],
    ]
    assert calls[0]["ask"]["params"] == ["it's, new", "9.90"]
    assert (calls[1]["error"]["sqlstate"], calls[1]["error"]["type"]) == ("23505", "psycopg.errors.UniqueViolation")
    assert outcome.reply["calls"][0]["site"] == "database.with_django.checkout"


@pytest.mark.parametrize(
    ("function", "result", "words"),
    [
        ("with_psycopg/copy", "[('7',)]", "COPY"),
        ("with_psycopg/pipeline", "[(7,)]", "pipeline"),
        ("with_psycopg/stream", "[(7,)]", "stream()"),
        ("with_psycopg2/copy", "'7\\n'", "COPY"),
        ("with_asyncpg/copy", "'COPY 1'", "COPY"),
    ],
)
def test_what_is_not_covered_costs_the_pair_and_not_the_request(mirror, function, result, words):
    outcome = mirror(function)
    assert (outcome.base, outcome.capture["lost"]["cause"]) == (result, "unhooked")
    assert words in outcome.capture["lost"]["detail"]
    only_on_n_plus_1 = mirror("with_psycopg/script", [], changed=[], new_function=function)
    assert words in only_on_n_plus_1.reply["uncompared"]["detail"]


@pytest.mark.parametrize(
    ("case", "result", "cause"),
    [
        # The first runs in the request, and the second after it.
        *(
            (["with_psycopg/with_a_faulty_hook", function], "[[(7,)]]", "agent_error")
            for function in ("capture.Capture.put_off", "drivers.psycopg3._text_exchange")
        ),
        (["with_asyncpg/cancelled"], "7", "unhooked"),
        *(
            ([f"with_{driver}/script", [["SELECT repeat('x', 9000000) WHERE 1 = 1"]]], "[[('xxx", "too_large")
            for driver in ("psycopg", "psycopg2", "asyncpg")
        ),
    ],
)
def test_a_capture_that_fails_leaves_n_alone(mirror, case, result, cause):
    outcome = mirror(*case, changed=[[]], new_function="with_psycopg/script")
    assert (outcome.base[: len(result)], outcome.capture["lost"]["cause"]) == (result, cause)


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2", "asyncpg"])
def test_calls_keep_their_order_when_results_are_too_large_to_put_off(mirror, driver):
    large = [[f"SELECT repeat('{letter}', 800000) WHERE 1 = 1"] for letter in "abc"]
    write = ["UPDATE items SET price = price WHERE id = 1"]
    outcome = mirror(f"with_{driver}/script", [["BEGIN"], write, *large, ["COMMIT"], ["BEGIN"], ["COMMIT"]])
    assert_identical(outcome)
    assert [[call["ask"]["sql"]] for call in outcome.capture["calls"]] == [write, *large, ["COMMIT"]]


def test_a_statement_that_no_hook_announced_costs_a_request_that_used_no_hook(mirror):
    mirror("with_psycopg/only_past_the_hook")  # This one connects.
    assert "does not hook" in mirror("with_psycopg/only_past_the_hook").reply["uncompared"]["detail"]


def test_a_statement_that_no_hook_announced_is_refused(mirror):
    outcome = mirror("with_psycopg/past_the_hook")
    assert outcome.base == "b'UPDATE 1'" != outcome.new
    assert "does not hook" in outcome.reply["uncompared"]["detail"]
