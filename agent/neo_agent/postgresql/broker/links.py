"""The broker's connection to PostgreSQL, by whichever driver the application has. Results stay in the wire's bytes."""

import asyncio
import ctypes
import importlib
from importlib.util import find_spec
from typing import Any, Protocol

from neo_agent.postgresql import libpq, wire
from neo_agent.postgresql.wire import Column, Query, Reader, Result, message

APPLICATION_NAME = "neo-agent --read-from"
_CONNECT_SECONDS = 10
_SILENCE_SECONDS = 15


class Link(Protocol):
    def run(self, query: Query) -> Result:
        """Uses the extended protocol, in which the server refuses several statements. Raises if the link is lost."""

    def describe(self, sql: bytes) -> tuple[list[int], list[Column], bytes | None]: ...
    def close(self) -> None: ...


def connect(url: str) -> Link:
    # Only an application with asyncpg needs statements described, and a format for each column.
    for driver, link in (("asyncpg", AsyncpgLink), ("psycopg", PsycopgLink), ("psycopg2", Psycopg2Link)):
        if find_spec(driver):
            return link(importlib.import_module(driver), url)
    raise ConnectionError("none of psycopg, psycopg2 and asyncpg is installed")


class _LibpqLink:
    def __init__(self, driver: Any, url: str) -> None:
        self._connection = driver.connect(
            url,
            connect_timeout=_CONNECT_SECONDS,
            tcp_user_timeout=_SILENCE_SECONDS * 1000,
            application_name=APPLICATION_NAME,
            client_encoding="UTF8",
        )

    def describe(self, sql: bytes) -> tuple[list[int], list[Column], bytes | None]:
        return [], [], wire.error_body("0A000", "--read-from needs asyncpg in the environment of neo-agent.")

    def close(self) -> None:
        self._connection.close()


def _outcome(result: libpq.PGresult) -> Result:
    outcome = libpq.result_of(result)
    if not (outcome.tag or outcome.error):
        raise ConnectionError("the connection was lost")
    return outcome


class PsycopgLink(_LibpqLink):
    def run(self, query: Query) -> Result:
        values, oids = list(query.values), list(query.oids) or None
        formats = list(wire.each_format(query.formats, len(values)))
        result_format = wire.each_format(query.result_formats, 1)[0]
        pgconn = self._connection.pgconn
        return _outcome(pgconn.exec_params(query.sql, values, oids, formats, result_format))


class Psycopg2Link(_LibpqLink):
    """psycopg2 has only the simple protocol, so this calls its libpq. An application with psycopg2 sends only text."""

    def __init__(self, driver: Any, url: str) -> None:
        super().__init__(driver, url)
        path = driver._psycopg.__file__
        self._pq = libpq.library(path)
        self._execute = ctypes.CDLL(path).PQexecParams
        self._execute.restype = ctypes.c_void_p

    def run(self, query: Query) -> Result:
        count, connection = len(query.values), ctypes.c_void_p(self._connection.pgconn_ptr)
        values = (ctypes.c_char_p * count)(*query.values)
        pointer = self._execute(connection, query.sql, count, None, values, None, None, wire.TEXT)
        try:
            return _outcome(libpq.TextResult(self._pq, pointer))
        finally:
            self._pq.PQclear(pointer)


class AsyncpgLink:
    """asyncpg opens the connection, with its TLS and its password. This class then takes over the transport."""

    def __init__(self, driver: Any, url: str) -> None:
        self._loop = asyncio.new_event_loop()
        try:
            self._loop.run_until_complete(self._connect(driver, url))
        except BaseException:
            self._loop.close()
            raise

    async def _connect(self, driver: Any, url: str) -> None:
        settings = {"application_name": APPLICATION_NAME}
        self._connection = await driver.connect(url, timeout=_CONNECT_SECONDS, server_settings=settings)
        self._transport, self._stream = self._connection._transport, asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(self._stream)
        self._transport.set_protocol(protocol)
        protocol.connection_made(self._transport)

    def run(self, query: Query) -> Result:
        steps = wire.bind(query) + message(b"D", b"P\0") + message(b"E", b"\0", wire.int32(0))
        return wire.results_of(self._exchange(query, steps))[-1]

    def describe(self, sql: bytes) -> tuple[list[int], list[Column], bytes | None]:
        said = dict(wire.messages(self._exchange(Query(sql), message(b"D", b"S\0"))))
        if b"E" in said:
            return [], [], said[b"E"]
        return Reader(said[b"t"]).numbers(4), wire.columns_of(said[b"T"]) if b"T" in said else [], None

    def close(self) -> None:
        self._connection.terminate()
        self._loop.run_until_complete(asyncio.sleep(0))
        self._loop.close()

    def _exchange(self, query: Query, steps: bytes) -> bytes:
        self._transport.write(
            message(b"P", b"\0", query.sql, b"\0", wire.numbers(query.oids, 4)) + steps + message(b"S")
        )
        return self._loop.run_until_complete(asyncio.wait_for(self._until_ready(), _SILENCE_SECONDS))

    async def _until_ready(self) -> bytes:
        received = []
        while True:
            head = await self._stream.readexactly(5)
            received += [head, await self._stream.readexactly(int.from_bytes(head[1:]) - 4)]
            if head.startswith(b"Z"):
                return b"".join(received)
