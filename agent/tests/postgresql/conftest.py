import json
from typing import NamedTuple

import pytest

from tests import support
from tests.support.entry import AGENT, Server, serving, uvicorn

# The server is started as in Neo's own tests.
support.__path__.append(str(AGENT.parent / "tests" / "support"))
from tests.support.postgresql import running_postgresql  # noqa: E402

PASSWORD = "reader-s3cr3t"
SCHEMA = f"""
CREATE EXTENSION hstore;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE items (id serial PRIMARY KEY, name text NOT NULL, price numeric, stock int);
INSERT INTO items (name, price) VALUES ('one', 1.10), ('two', 2.20);
CREATE TABLE lines (item int REFERENCES items DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE oddities AS SELECT 12.50 amount, '{{"a": [1, null]}}'::jsonb document, ARRAY[[1, 2], [3, NULL]] numbers,
    tstzrange('2020-01-01Z', NULL) during, '\\x00ff'::bytea raw, 'glad'::mood feeling, '{{sad}}'::mood[] feelings,
    '1 day 2 s'::interval span, '10.0.0.1'::inet address, '2020-06-01Z'::timestamptz moment, '' empty,
    NULL::int nothing, 'a => b'::hstore pairs;
CREATE SCHEMA tenant;
CREATE TABLE tenant.items AS SELECT 1 id, 'of the tenant' AS name;
CREATE ROLE neo_reader LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data;
ALTER DATABASE postgres SET timezone = 'Asia/Tokyo';
"""


class Outcome(NamedTuple):
    base: str
    new: str
    capture: dict
    reply: dict

    @property
    def sources(self):
        return [call["source"] for call in self.reply["calls"]]


@pytest.fixture(scope="session")
def postgresql():
    with running_postgresql() as server:
        server.sql(SCHEMA)
        server.sql("CREATE DATABASE other")
        yield server


@pytest.fixture(scope="session")
def reader_url(postgresql):
    return postgresql.url(user=f"neo_reader:{PASSWORD}")


@pytest.fixture(scope="session")
def servers(postgresql, reader_url):
    """N, N+1 without --read-from, and N+1 with it."""
    modes = [("record", []), ("sandbox", []), ("sandbox", ["--read-from", reader_url])]
    with serving(*(application(postgresql, mode, flags) for mode, flags in modes)) as started:
        yield started


def application(postgresql, mode, flags=(), **variables):
    return Server(mode, uvicorn("database:application"), flags, DATABASE_URL=postgresql.url(), **variables)


@pytest.fixture(scope="session")
def mirror(entry, servers):
    """Runs a function of tests/apps/database on N and on N+1. With `changed`, N+1 gets other arguments."""

    def mirror(function, *arguments, changed=None, read_from=False, new=None, new_function=None):
        recorded = entry.record(servers[0], f"/{function}", "POST", body=json.dumps(arguments).encode())
        body = json.dumps(arguments if changed is None else changed).encode()
        reply = entry.replay(new or servers[1 + read_from], recorded, body=body, target=f"/{new_function or function}")
        return Outcome(recorded.response.body.decode(), reply["body"].decode(), recorded.capture, reply)

    return mirror
