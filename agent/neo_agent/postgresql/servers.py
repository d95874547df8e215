"""What is known of each database apart from its rows: its settings, its types, and its answers to look-ups.

A warm N asked for these long ago, and a cold N+1 asks now. So N remembers them, and every capture carries them.
"""

from dataclasses import dataclass, field
from typing import Any

from neo_agent.postgresql.statements import Params, Statement
from neo_agent.postgresql.wire import Query, Result

# The member of a capture that holds a `Server` document for each database.
MEMBER = "postgresql"
# The settings that change how a driver reads a result or writes a statement.
SETTINGS = ("server_version", "TimeZone", "DateStyle", "IntervalStyle", "standard_conforming_strings")

_MAX_LOOKUPS = 64
_MAX_LOOKUP_SIZE = 4096
_MAX_SERVERS = 256

TypeRow = dict[str, Any]


@dataclass
class Server:
    settings: dict[str, str] = field(default_factory=dict)
    lookups: dict[str, dict[str, Any]] = field(default_factory=dict)
    # For a type's number, the rows from which asyncpg builds its codec. They include the types that it is made of.
    types: dict[str, list[TypeRow]] = field(default_factory=dict)

    def remember(self, statement: Statement, params: Params, query: Query, result: Result) -> None:
        if result.error is None and len(result.rows) <= _MAX_LOOKUP_SIZE:
            # The dictionary is replaced and never changed, since captures that wait to be sent share it.
            kept = list(self.lookups.items())[-_MAX_LOOKUPS:]
            answer = result.to_answer() | {"types": list(query.oids)}
            self.lookups = dict([*kept, (lookup_key(statement, params), answer)])


_servers: dict[str, Server] = {}


def server(database: str) -> Server:
    if (known := _servers.get(database)) is None:
        if len(_servers) >= _MAX_SERVERS:
            _servers.pop(next(iter(_servers)), None)
        known = _servers.setdefault(database, Server())
    return known


def lookup_key(statement: Statement, params: Params) -> str:
    return f"{statement.sql} {params}"


def database_id(host: object, port: object, name: object) -> str:
    """Tells an application's databases apart. Shards may differ in the host alone."""
    return f"{host}:{port}/{name}"


def database_name(database: str) -> str:
    return database.rpartition(":")[2].partition("/")[2]


def has_namesakes(database: str) -> bool:
    """Whether this process has used a database of the same name at another address."""
    return any(other != database and database_name(other) == database_name(database) for other in list(_servers))


def as_n_knows_it(database: str, captured: dict[str, Any]) -> str:
    """N's id for a database of N+1. Two builds may reach one database by different addresses, as in a list of hosts."""
    namesakes = [other for other in captured if database_name(other) == database_name(database)]
    is_only_one = len(namesakes) == 1 and not captured[namesakes[0]]["has_namesakes"]
    return namesakes[0] if is_only_one else database
