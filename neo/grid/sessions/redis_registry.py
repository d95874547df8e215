"""The running sessions of all instances, in Redis or Valkey.

Each change is one script, so that two instances cannot both take the last place. Time is the server's.
"""

import asyncio
import json
import uuid
from collections.abc import Collection
from functools import lru_cache
from typing import Any

from redis.asyncio import BlockingConnectionPool, Redis
from redis.exceptions import RedisError

from neo.errors import NeoError
from neo.grid.session_counts import Counts, Tally

PATIENCE = 2.0
_KEYS = ["neo:grid:sessions", "neo:grid:deadlines", "neo:grid:counts", "neo:grid:epoch"]

_PRELUDE = """
local sessions, deadlines, counts, epoch = unpack(KEYS)
local given = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
local function release(key)
  local tallies = redis.call('HGET', sessions, key)
  redis.call('ZREM', deadlines, key)
  if not tallies then return end
  redis.call('HDEL', sessions, key)
  for _, tally in ipairs(cjson.decode(tallies)) do
    if redis.call('HINCRBY', counts, tally, -1) <= 0 then redis.call('HDEL', counts, tally) end
  end
end
"""
_SCRIPTS = {
    "counts": "return redis.call('HGETALL', counts)",
    "claim": """
        for tally, limit in pairs(given.limits) do
          if tonumber(redis.call('HGET', counts, tally) or 0) >= limit then return 0 end
        end
        release(given.replaces)
        release(given.key)
        redis.call('HSET', sessions, given.key, cjson.encode(given.tallies))
        redis.call('ZADD', deadlines, now + given.seconds, given.key)
        for _, tally in ipairs(given.tallies) do redis.call('HINCRBY', counts, tally, 1) end
        return 1
    """,
    "release": "for _, key in ipairs(given.keys) do release(key) end",
    "touch": """
        for key, seconds in pairs(given.seconds) do redis.call('ZADD', deadlines, 'XX', now + seconds, key) end
        redis.call('SET', epoch, given.epoch, 'NX')
        return redis.call('GET', epoch)
    """,
    "reprieve": """
        for _, key in ipairs(redis.call('ZRANGEBYSCORE', deadlines, '-inf', now + given.seconds)) do
          redis.call('ZADD', deadlines, now + given.seconds, key)
        end
    """,
    "expire": """
        local expired = redis.call('ZRANGEBYSCORE', deadlines, '-inf', now, 'LIMIT', 0, 1000)
        for _, key in ipairs(expired) do release(key) end
        return expired
    """,
}


class StateDown(Exception):
    pass


class SharedLedger:
    """Every method raises `StateDown` when the server does not answer in time."""

    def __init__(self, url: str) -> None:
        try:
            pool = BlockingConnectionPool.from_url(url, max_connections=16, decode_responses=True)
            pool.make_connection()  # type: ignore[no-untyped-call, unused-ignore]  # Refuses an unknown option.
        except (ValueError, TypeError, RedisError):
            # The address may hold a password, so neither it nor the library's words about it are shown.
            raise NeoError("--state is no Redis address: give one such as redis://:password@host:6379/0") from None
        self._redis = Redis.from_pool(pool)
        self._scripts = {name: self._redis.register_script(_PRELUDE + body) for name, body in _SCRIPTS.items()}

    async def counts(self) -> Counts:
        fields = await self._run("counts")
        return {_tally(name): int(count) for name, count in zip(fields[::2], fields[1::2], strict=True)}

    async def claim(self, key: str, tallies: Collection[Tally], limits: Counts, seconds: float, replaces: str) -> bool:
        claimed = await self._run(
            "claim",
            key=key,
            tallies=[json.dumps(tally) for tally in tallies],
            limits={json.dumps(tally): limit for tally, limit in limits.items()},
            seconds=seconds,
            replaces=replaces,
        )
        return bool(claimed)

    async def release(self, keys: Collection[str]) -> None:
        await self._run("release", keys=list(keys))

    async def touch(self, seconds: dict[str, float]) -> str:
        """Gives each key so much longer. Returns a name that changes whenever the server has lost its data."""
        return str(await self._run("touch", seconds=seconds, epoch=uuid.uuid4().hex))

    async def reprieve(self, seconds: float) -> None:
        """Lets nothing expire for so long."""
        await self._run("reprieve", seconds=seconds)

    async def expire(self) -> list[str]:
        return list(await self._run("expire"))

    async def close(self) -> None:
        await self._redis.aclose()

    async def _run(self, script: str, **given: object) -> Any:
        try:
            async with asyncio.timeout(PATIENCE):
                return await self._scripts[script](_KEYS, [json.dumps(given)])
        except (RedisError, OSError) as error:
            raise StateDown(str(error) or f"no answer in {PATIENCE:g} s") from error


@lru_cache(maxsize=65536)
def _tally(name: str) -> Tally:
    return tuple(json.loads(name))
