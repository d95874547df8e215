"""Listens for the reads of N+1, and keeps a few connections to PostgreSQL for them."""

import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from neo_agent.envelope import EnvelopeError
from neo_agent.postgresql import servers
from neo_agent.postgresql.broker import BrokerError, client, links, reads
from neo_agent.postgresql.broker.password import check_url, hide_from_children, without_password
from neo_agent.postgresql.wire import Query, error_body

# Each has a thread, and is opened when it is first needed.
MAX_CONNECTIONS = 4
_CLIENT_SECONDS = 5


def start(url: str, folder: Path) -> None:
    url = url.strip()
    hide_from_children(url)
    about = _check(check_url(url))
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(folder / client.SOCKET_NAME))
    listener.listen(socket.SOMAXCONN)
    for _ in range(MAX_CONNECTIONS):
        worker = _Worker(check_url(url), about)
        threading.Thread(target=worker.serve, args=(listener,), name="neo-read-from", daemon=True).start()


def _check(url: str) -> dict[str, Any]:
    """Returns what the broker tells N+1 about its database."""
    try:
        link = links.connect(url)
        try:
            ((role, database),) = reads.select(link, b"SELECT session_user, current_database()")
            power = reads.power_of_role(link)
            settings = {name: reads.select(link, b"SHOW " + name.encode())[0][0] for name in servers.SETTINGS}
        finally:
            link.close()
    except Exception as error:
        raise BrokerError(f"--read-from cannot reach PostgreSQL: {_cause(error, url)}.") from None
    if power:
        raise BrokerError(
            f'The role "{role}" of --read-from {power}. Give it a role that can only select: '
            f"CREATE ROLE neo_reader LOGIN PASSWORD '...' IN ROLE pg_read_all_data;"
        )
    return {"database": database, "settings": settings}


def _cause(error: Exception, url: str) -> str:
    return without_password(str(error), url).strip().partition("\n")[0].rstrip(".") or type(error).__name__


class _Worker:
    def __init__(self, url: str, about: dict[str, Any]) -> None:
        self._url = url
        self._about = about
        self._link: links.Link | None = None

    def serve(self, listener: socket.socket) -> None:
        while True:
            with suppress(OSError, EnvelopeError), listener.accept()[0] as connection:
                connection.settimeout(_CLIENT_SECONDS)
                request = client.receive(connection)
                client.send(connection, self._answer(request) if request else self._about)

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        is_new = self._link is None
        try:
            self._link = self._link or links.connect(self._url)
            query = Query(**request["query"])
            return reads.answer(self._link, query, request["variables"], request.get("only_describe", False))
        except Exception as error:
            link, self._link = self._link, None
            if link:
                with suppress(Exception):
                    link.close()
            # The server may have closed the connection while it was idle.
            if not is_new:
                return self._answer(request)
            return {"error": error_body("XX000", f"--read-from cannot reach PostgreSQL: {_cause(error, self._url)}.")}
