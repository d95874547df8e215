import asyncio
import datetime as dt
import io
import json
import uuid
from contextlib import asynccontextmanager
from decimal import Decimal

import asyncpg

from database import ODD_TYPES, URL

_pool = None


@asynccontextmanager
async def pooled():
    global _pool
    _pool = _pool or asyncio.ensure_future(asyncpg.create_pool(URL, min_size=1, max_size=4, init=_set_up))
    async with (await _pool).acquire() as connection:
        yield connection


async def _set_up(connection):
    await connection.set_type_codec("jsonb", schema="pg_catalog", encoder=json.dumps, decoder=json.loads)
    await connection.set_builtin_type_codec("hstore", codec_name="pg_contrib.hstore")


async def script(statements):
    connection = await asyncpg.connect(URL)
    try:
        seen = []
        for sql, *params in statements:
            statement = await connection.prepare(sql)
            rows = list(map(tuple, await statement.fetch(*params)))
            seen.append(rows if statement.get_attributes() else statement.get_statusmsg())
        return seen
    finally:
        await connection.close()


async def types():
    sql = "SELECT $1::numeric, $2::jsonb, $3::bytea, $4::int[], $5::timestamptz, $6::uuid, $7::mood[], $8::int4range"
    moment = dt.datetime(2020, 2, 29, 12, tzinfo=dt.UTC)
    values = [Decimal("-0.050"), {"a": 1}, b"\0", [1, None], moment, uuid.UUID(int=1), ["glad"], asyncpg.Range(1, 3)]
    async with pooled() as connection:
        return await connection.fetchrow(sql, *values), await connection.fetch(ODD_TYPES)


async def transactions():
    seen = []
    async with pooled() as connection:
        async with connection.transaction():
            seen.append(await connection.fetchval("INSERT INTO items (name) VALUES ($1) RETURNING id", "kept"))
            for sql in ("INSERT INTO items (id, name) VALUES ($1, 'twice')", "SELECT nothing, $1::int"):
                try:
                    async with connection.transaction():
                        await connection.execute(sql, 1)
                except asyncpg.PostgresError as error:
                    seen += [error.constraint_name, repr(error)]
        try:
            async with connection.transaction():
                seen.append(await connection.execute("SELECT 2; INSERT INTO lines VALUES (-1)"))
        except asyncpg.ForeignKeyViolationError as error:
            seen += [str(error), connection.is_in_transaction()]
        try:
            await connection.execute("INSERT INTO lines VALUES ($1)", -1)
        except asyncpg.ForeignKeyViolationError as error:
            seen.append(str(error))
    return seen


async def many():
    async with pooled() as connection:
        await connection.executemany("UPDATE items SET price = price WHERE id <= $1", ([n] for n in (1, 2)))
        seen = []
        if hasattr(connection, "fetchmany"):  # It came with 0.30.
            seen += await connection.fetchmany("INSERT INTO items (name) VALUES ($1) RETURNING id", [["a"], ["b"]])
        try:
            await connection.executemany("INSERT INTO items (id, name) VALUES ($1, 'x')", [[-5], [1], [-6]])
        except asyncpg.UniqueViolationError as error:
            seen.append(str(error))
        return seen


async def cursors():
    async with pooled() as connection, connection.transaction():
        cursor = await connection.cursor("SELECT n FROM generate_series(1, $1::int) n", 250)
        total = sum([n async for (n,) in connection.cursor("SELECT n FROM generate_series(1, 120) n")])
        return await cursor.fetchrow(), await cursor.fetch(5), total


async def concurrent():
    async def read(number):
        async with pooled() as connection:
            return await connection.fetchval("SELECT $1::int * 2", number)

    return await asyncio.gather(*map(read, range(12)))


async def copy():
    async with pooled() as connection:
        return await connection.copy_from_query("SELECT 7", output=io.BytesIO())


async def cancelled():
    async with pooled() as connection:
        try:
            await connection.execute("SELECT pg_sleep(60)", timeout=0.01)
        except TimeoutError:
            return await connection.fetchval("SELECT 7")
