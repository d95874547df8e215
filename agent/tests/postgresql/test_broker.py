import importlib
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest

from neo_agent.postgresql import wire
from neo_agent.postgresql.broker import BrokerError, links, reads
from neo_agent.postgresql.broker.password import check_url
from neo_agent.postgresql.wire import Query
from tests.postgresql.conftest import PASSWORD
from tests.support.entry import DEADLINE, agent_environment

HIDING_PLACES = """
CREATE TABLE audit (n int);
CREATE FUNCTION takes_lock() RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_lock(7)';
CREATE FUNCTION calls_it() RETURNS void LANGUAGE sql AS 'SELECT takes_lock()';
CREATE FUNCTION notifies() RETURNS void LANGUAGE plpgsql AS 'BEGIN NOTIFY news; END';
CREATE FUNCTION writes() RETURNS void SECURITY DEFINER LANGUAGE sql AS 'INSERT INTO audit VALUES (1)';
CREATE FUNCTION twice(n int) RETURNS int LANGUAGE sql AS 'SELECT twice.n * 2';
CREATE VIEW locking AS SELECT pg_advisory_lock(7)::text;
CREATE VIEW notifying AS SELECT pg_notify('news', '')::text;
"""
LINKS = {"asyncpg": links.AsyncpgLink, "psycopg": links.PsycopgLink, "psycopg2": links.Psycopg2Link}


@pytest.fixture(scope="module")
def hiding_places(postgresql):
    postgresql.sql(HIDING_PLACES)


@pytest.fixture(scope="module", params=LINKS)
def link(request, reader_url, hiding_places):
    with closing(LINKS[request.param](importlib.import_module(request.param), reader_url)) as link:
        yield link


def read(link, sql, *values, **variables):
    """The rows, and the error's message."""
    reply = reads.answer(link, Query(sql.encode(), values), variables, only_describe=False)
    rows = wire.cells_of(reply["answer"]["rows"]) if "answer" in reply else None
    return rows, reply["error"] and wire.error_fields(reply["error"])["M"]


def test_a_read_is_answered(link):
    sql = "/* for update */ SELECT name, twice(id), NULL, '', 'pg_notify(' FROM items WHERE id = $1;"
    assert read(link, sql, b"2") == ([[b"two", b"4", None, b"", b"pg_notify("]], None)


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("SELECT * FROM items FOR NO KEY UPDATE", "refuses locks"),
        ("SELECT size FROM items FOR UPDATE OF items", 'column "size" does not exist'),
        ("SELECT * FROM items for/**/share", "refuses locks"),
        ('SELECT pg_catalog."pg_try_advisory_xact_lock"(7)', "refuses locks"),
        ("SELECT calls_it()", "refuses locks"),
        ("SELECT * FROM locking", "refuses locks"),
        ("LOCK TABLE items", "refuses locks"),
        ("SELECT pg_notify('news', '')", "refuses notifications"),
        ("NOTIFY news", "refuses notifications"),
        ("SELECT notifies()", "refuses notifications"),
        ("SELECT 2; SELECT 3", "anything but one read"),
        ("COMMIT", "anything but one read"),
        ("DELETE FROM audit", "anything but one read"),
        ("WITH gone AS (DELETE FROM audit RETURNING n) SELECT * FROM gone", "anything but one read"),
        ("SELECT * INTO copied FROM audit", "INTO is not allowed"),
        ("EXPLAIN ANALYZE DELETE FROM audit", "syntax error"),
        ("SELECT writes()", "read-only transaction"),
        ("SELECT set_config('statement_timeout', '0', false), 2", "set_config()"),
    ],
)
def test_all_but_a_plain_read_is_refused_and_leaves_nothing(link, sql, words):
    rows, error = read(link, sql)
    assert (rows, words in error) == (None, True), error
    left = "SELECT locktype FROM pg_locks WHERE locktype = 'advisory' UNION SELECT 'row' FROM audit"
    assert reads.select(link, left.encode()) == []


def test_a_notification_that_a_view_hides_is_never_delivered(link, postgresql):
    with psycopg.connect(postgresql.url(), autocommit=True) as listener:
        heard = []
        listener.add_notify_handler(lambda notification: heard.append(notification.payload))
        listener.execute("LISTEN news")
        assert read(link, "SELECT * FROM notifying") == ([[b""]], None)
        listener.execute("NOTIFY news, 'last'")  # Notifications come in the order of their commits.
    assert heard == ["last"]


def test_a_slow_read_is_cancelled(link, monkeypatch):
    monkeypatch.setattr(reads, "MAX_SECONDS", 0.1)
    assert "statement timeout" in read(link, "SELECT pg_sleep(60)")[1]


def test_rows_end_at_the_cap(link, monkeypatch):
    monkeypatch.setattr(reads, "MAX_ROWS", 100)
    rows, error = read(link, "SELECT generate_series(1, 100)")
    assert (len(rows), error) == (100, None)
    rows, error = read(link, "SELECT generate_series(1, 1e12)")
    assert (len(rows), "more than 100 rows" in error) == (100, True)


def test_only_harmless_variables_are_set_and_none_stays(link):
    sql = "SELECT current_setting('app.tenant', true), current_setting('statement_timeout') = '0'"
    assert read(link, sql, **{"app.tenant": "7", "statement_timeout": "0"})[0] == [[b"7", b"f"]]
    assert not read(link, sql)[0][0][0]


@pytest.mark.parametrize(
    ("role", "grants", "power"),
    [
        ("of_column", "GRANT UPDATE (name) ON items TO of_column", "can write to items"),
        ("of_rows", "GRANT DELETE ON lines TO of_rows", "can write to lines"),
        ("of_numbers", "GRANT USAGE ON items_id_seq TO of_numbers", "can write to items_id_seq"),
        ("of_all", "GRANT pg_write_all_data TO of_all", "is a member of pg_write_all_data"),
        ("of_roles", "ALTER ROLE of_roles CREATEROLE", "can create roles"),
        ("heir", "ALTER ROLE heir NOINHERIT; GRANT postgres TO heir", "is a superuser"),
        ("of_none", "GRANT SELECT ON items TO of_none", None),
    ],
)
def test_the_power_of_a_role_is_named(postgresql, role, grants, power):
    postgresql.sql(f"CREATE ROLE {role} LOGIN; {grants}")
    with closing(links.connect(postgresql.url(user=role))) as link:
        assert reads.power_of_role(link) == power


def sandbox(url, script, **variables):
    command = [sys.executable, "-m", "neo_agent", "sandbox", "--read-from", url, "--", "sh", "-c", script]
    return subprocess.run(command, env=agent_environment(**variables), capture_output=True, text=True, timeout=DEADLINE)


@pytest.mark.parametrize(
    ("user", "database", "words"),
    [("postgres", "postgres", '"postgres" of --read-from is a superuser'), ("neo_reader", "absent", "does not exist")],
)
def test_the_sandbox_does_not_start_with_an_unfit_url(postgresql, user, database, words):
    done = sandbox(postgresql.url(database, f"{user}:{PASSWORD}"), "echo started")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert words in done.stderr
    assert PASSWORD not in done.stderr


def test_n_plus_1_cannot_see_the_password(reader_url):
    done = sandbox(reader_url, "printenv READ_FROM; cat /proc/$PPID/cmdline", READ_FROM=reader_url)
    assert "neo_reader:****" in done.stdout
    assert PASSWORD not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "url",
    ["", "db", "mysql://a:s3@db/x", "postgresql://a:s3/cr@db/x", "postgresql://a:s3@cr@db", "postgres://a:s3?c@db"],
)
def test_a_malformed_url_is_refused_without_being_shown(url):
    with pytest.raises(BrokerError, match="needs a URL") as raised:
        check_url(url)
    assert "s3" not in str(raised.value)


def test_a_url_of_sqlalchemy_is_taken():
    assert check_url("PostgreSQL+asyncpg://a:b%40@db/x?sslmode=require") == "postgresql://a:b%40@db/x?sslmode=require"
