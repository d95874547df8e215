import ast

import pytest

from tests.postgresql.test_drivers import assert_identical

ONE, TWO = (["SELECT name FROM items WHERE id = $1", number] for number in (1, 2))
STOCK = ["SELECT stock FROM items WHERE id = $1", 2]
RESTOCK = ["UPDATE items SET stock = coalesce(stock, 0) + $1 WHERE id = $2", 1, 2]
INSERT = ["INSERT INTO items (name, stock) VALUES ($1, $2) RETURNING id", "new", 3]


@pytest.fixture(
    params=["with_psycopg/script", "with_psycopg/client_script", "with_psycopg2/script", "with_asyncpg/script"]
)
def change(request, mirror):
    """Runs one list of statements on N and another on N+1, with each driver."""
    return lambda base, new, **options: mirror(request.param, base, changed=[new], **options)


def values(shown):
    return ast.literal_eval(shown)


def test_a_read_with_another_parameter_is_a_divergence(change):
    outcome = change([ONE], [TWO])
    assert (outcome.sources, outcome.reply["diverged"], outcome.reply["uncompared"]) == (["none"], 0, None)
    assert "--read-from" in outcome.new


def test_a_new_read_is_a_divergence(change):
    outcome = change([ONE], [ONE, STOCK])
    assert (outcome.sources, outcome.reply["diverged"]) == (["same", "none"], 1)
    assert outcome.reply["calls"][1]["ask"]["sql"] == STOCK[0]


def test_a_read_is_repeated_only_until_a_write(change):
    assert change([ONE, RESTOCK], [ONE, ONE, RESTOCK, ONE]).sources == ["same", "repeated", "same", "none"]


def test_a_new_number_is_never_repeated(change):
    draw = ["SELECT nextval('items_id_seq')"]
    assert change([draw], [draw, draw]).sources == ["same", "none"]


def test_a_read_gets_the_answer_from_its_own_side_of_a_write(change):
    outcome = change([STOCK, RESTOCK, STOCK], [STOCK, STOCK, RESTOCK, STOCK])
    before, tag, after = values(outcome.base)
    assert before != after
    assert values(outcome.new) == [before, before, tag, after]
    outcome = change([STOCK, RESTOCK, STOCK], [RESTOCK, STOCK])
    assert values(outcome.new) == values(outcome.base)[1:]


@pytest.mark.parametrize(
    ("new", "params"),
    [
        ([*INSERT[:2], 4], ["new", "4"]),
        (["INSERT INTO items (stock, price, name) VALUES ($1, $2, $3) RETURNING id", 3, 1.5, "x"], ["3", "1.5", "x"]),
        (['insert into public."items" (name) values ($1) returning items.id', "new"], ["new"]),
    ],
)
def test_a_write_to_the_same_table_gets_the_result_of_n(change, new, params):
    outcome = change([INSERT], [new])
    assert (outcome.new, outcome.sources) == (outcome.base, ["similar"])
    assert outcome.reply["calls"][0]["ask"]["params"] == params


def test_a_similar_write_returns_the_rows_and_columns_that_it_asks_for(change):
    outcome = change([INSERT], [["INSERT INTO items (name) VALUES ($1), ($2) RETURNING price, id", "a", "b"]])
    [[(recorded,)]], [[first, second]] = values(outcome.base), values(outcome.new)
    assert first == (None, recorded)
    assert second[1] > recorded


def test_a_write_that_n_did_not_make_is_not_performed(change, postgresql):
    before = postgresql.sql("SELECT * FROM items ORDER BY id")
    hidden = ["WITH gone AS (DELETE FROM items WHERE id = $1 RETURNING id) SELECT id FROM gone", 1]
    outcome = change([ONE], [ONE, RESTOCK, INSERT, hidden, ["DROP TABLE lines"]], read_from=True)
    assert (outcome.sources, outcome.reply["diverged"]) == (["same", *["made_up"] * 4], None)
    _, updated, [(new_id,)], *_ = values(outcome.new)
    assert (updated, type(new_id)) == ("UPDATE 1", int)
    assert postgresql.sql("SELECT * FROM items ORDER BY id") == before


def test_a_read_that_n_did_not_make_goes_to_the_broker(change):
    odd = ["SELECT amount, numbers, feeling, moment, empty, nothing FROM oddities WHERE feeling = $1", "glad"]
    outcome = change([ONE], [TWO, odd], read_from=True)
    assert (outcome.sources, outcome.reply["diverged"]) == (["read_from"] * 2, None)
    assert outcome.new == change([TWO, odd], []).base


def test_the_broker_reads_with_the_search_path_of_the_connection(change):
    outcome = change([], [["SET search_path TO tenant, public"], ONE, ["RESET ALL"], ONE], read_from=True)
    assert values(outcome.new)[1::2] == [[("of the tenant",)], [("one",)]]


@pytest.mark.parametrize(
    ("sql", "sqlstate", "words"),
    [
        ("SELECT items.colour FROM items", "42703", "column items.colour does not exist"),
        ("SELECT * FROM colours", "42P01", 'relation "colours" does not exist'),
        ("SELECT id FROM items FOR UPDATE", "0A000", "--read-from refuses locks."),
    ],
)
def test_a_read_that_the_broker_cannot_answer_keeps_its_cause(change, sql, sqlstate, words):
    outcome = change([], [[sql]], read_from=True)
    error = outcome.reply["calls"][0]["error"]
    assert (outcome.reply["diverged"], error["sqlstate"], error["message"]) == (0, sqlstate, words)
    assert words in outcome.new


def test_the_broker_answers_only_so_many_reads_of_a_request(mirror):
    reads = [["SELECT $1::int + 1", number] for number in range(201)]
    outcome = mirror("with_psycopg/script", [], changed=[reads], read_from=True)
    assert outcome.sources == ["read_from"] * 200 + ["none"]


def test_reading_past_the_cap_of_the_broker_is_a_divergence(change):
    outcome = change([], [["SELECT repeat('x', 1000000) FROM generate_series(1, 3)"]], read_from=True)
    assert outcome.sources == ["none"]
    assert "2 MB" in outcome.reply["calls"][0]["error"]["message"]


def test_a_cursor_may_change_its_name_but_not_read_further_than_n(mirror):
    assert mirror("with_psycopg/cursors", "a", 5, changed=["b", 3]).sources == ["same", "same"]
    assert mirror("with_psycopg/cursors", "a", 5, changed=["a", 6]).sources == ["none"]


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2", "asyncpg"])
def test_a_new_cursor_is_filled_by_the_broker(mirror, driver):
    function = f"with_{driver}/cursors"
    outcome = mirror("with_psycopg/script", [], changed=[], new_function=function, read_from=True)
    assert (outcome.new, set(outcome.sources)) == (mirror(function).base, {"read_from"})


@pytest.mark.parametrize("driver", ["psycopg", "asyncpg"])
@pytest.mark.parametrize("changed", [["abc", ["price"]], ["ab", []]])
def test_sqlalchemy_goes_on_after_a_changed_write(mirror, driver, changed):
    outcome = mirror("with_sqlalchemy/async_checkout", driver, changed=[driver, *changed])
    assert (outcome.reply["status"], outcome.reply["uncompared"]) == (200, None), outcome.new
    assert (outcome.sources.count("similar"), set(outcome.sources)) == (1, {"same", "similar"})


def test_two_databases_never_get_each_other_s_answers(mirror, postgresql):
    main, other = postgresql.url(), postgresql.url("other")
    outcome = mirror("with_psycopg/two_databases", main, other, changed=[other, main])
    assert_identical(outcome._replace(base=values(outcome.base), new=values(outcome.new)))
    assert mirror("with_psycopg/two_databases", main, changed=[other], read_from=True).sources == ["none"]


def test_two_hosts_with_one_name_of_database_are_two_databases(mirror, postgresql):
    main, shard = postgresql.url(), postgresql.url().replace("127.0.0.1", "localhost")
    swapped = mirror("with_psycopg/two_databases", main, shard, changed=[shard, main])
    assert [call["matched"] for call in swapped.reply["calls"]] == [1, 0]
    assert mirror("with_psycopg/two_databases", main, changed=[shard]).sources == ["none"]


def test_the_broker_reconnects(mirror, postgresql):
    def read_eight():
        script = [["SELECT $1::int + 1", number] for number in range(8)]
        return mirror("with_psycopg/script", [], changed=[script], read_from=True).sources

    assert read_eight() == ["read_from"] * 8
    postgresql.sql("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'neo_reader'")
    assert read_eight() == ["read_from"] * 8
