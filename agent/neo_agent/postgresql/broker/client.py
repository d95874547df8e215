"""How N+1 asks the broker. It knows the broker's socket and nothing of the --read-from URL."""

import os
import socket
from functools import cache
from pathlib import Path
from typing import Any

from neo_agent import FOLDER_VARIABLE
from neo_agent.envelope import pack, unpack
from neo_agent.postgresql.servers import database_name
from neo_agent.postgresql.wire import Column, Query, Result, error_body

SOCKET_NAME = "read-from"
# It is longer than all of the broker's own limits.
_TIMEOUT_SECONDS = 30


def send(connection: socket.socket, document: dict[str, Any]) -> None:
    """Each side sends one document, and then closes its half of the connection."""
    connection.sendall(pack(document))
    connection.shutdown(socket.SHUT_WR)


def receive(connection: socket.socket) -> dict[str, Any]:
    with connection.makefile("rb") as stream:
        return unpack(stream.read())


def serves(database: str) -> bool:
    """Whether there is a broker for this database. The host is not compared, since --read-from may be a replica."""
    return bool(_about().get("database") == database_name(database))


def settings() -> dict[str, str]:
    return dict(_about()["settings"])


def read(query: Query, variables: dict[str, str]) -> Result:
    reply = _ask({"query": query._asdict(), "variables": variables})
    return Result.from_answer(reply.get("answer"), reply.get("error"))


def describe(sql: bytes, variables: dict[str, str]) -> tuple[list[int], list[Column], bytes | None]:
    reply = _ask({"query": Query(sql)._asdict(), "variables": variables, "only_describe": True})
    return reply.get("oids", []), reply.get("columns", []), reply.get("error")


def _path() -> Path:
    return Path(os.environ[FOLDER_VARIABLE], SOCKET_NAME)


@cache
def _about() -> dict[str, Any]:
    """The broker listens before the application starts, so this never changes."""
    return _exchange({}) if _path().exists() else {}


def _ask(document: dict[str, Any]) -> dict[str, Any]:
    try:
        return _exchange(document)
    except OSError as error:
        return {"error": error_body("XX000", f"The broker of --read-from does not answer: {error}.")}


def _exchange(document: dict[str, Any]) -> dict[str, Any]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_TIMEOUT_SECONDS)
        connection.connect(str(_path()))
        send(connection, document)
        return receive(connection)
