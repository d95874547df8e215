"""Keeps the sessions and reservations of all instances, and their counts, in Redis or Valkey.

Each change is one Lua script, so that two instances cannot both take the last slot. Deadlines use the server's clock.
Instances of different releases may share one Redis, so its keys and values must keep their format.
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
from neo.grid.session_counts import CountKey, Counts

_TIMEOUT_SECONDS = 2.0
_KEYS = ["neo:grid:sessions", "neo:grid:deadlines", "neo:grid:counts", "neo:grid:epoch"]

_PRELUDE = """
local sessions, deadlines, counts, epoch = unpack(KEYS)
local args = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
local function release(key)
  local count_keys = redis.call('HGET', sessions, key)
  redis.call('ZREM', deadlines, key)
  if not count_keys then return end
  redis.call('HDEL', sessions, key)
  for _, count_key in ipairs(cjson.decode(count_keys)) do
    if redis.call('HINCRBY', counts, count_key, -1) <= 0 then redis.call('HDEL', counts, count_key) end
  end
end
"""
_SCRIPTS = {
    "counts": "return redis.call('HGETALL', counts)",
    "claim": """
        for count_key, limit in pairs(args.limits) do
          if tonumber(redis.call('HGET', counts, count_key) or 0) >= limit then return 0 end
        end
        release(args.replaces)
        release(args.key)
        redis.call('HSET', sessions, args.key, cjson.encode(args.count_keys))
        redis.call('ZADD', deadlines, now + args.seconds, args.key)
        for _, count_key in ipairs(args.count_keys) do redis.call('HINCRBY', counts, count_key, 1) end
        return 1
    """,
    "release": "for _, key in ipairs(args.keys) do release(key) end",
    "touch": """
        for key, seconds in pairs(args.seconds) do redis.call('ZADD', deadlines, 'XX', now + seconds, key) end
        redis.call('SET', epoch, args.epoch, 'NX')
        return redis.call('GET', epoch)
    """,
    "postpone_expiry": """
        for _, key in ipairs(redis.call('ZRANGEBYSCORE', deadlines, '-inf', now + args.seconds)) do
          redis.call('ZADD', deadlines, now + args.seconds, key)
        end
    """,
    "expire": """
        local expired = redis.call('ZRANGEBYSCORE', deadlines, '-inf', now, 'LIMIT', 0, 1000)
        for _, key in ipairs(expired) do release(key) end
        return expired
    """,
}


class RedisUnavailable(Exception):
    pass


class RedisRegistry:
    """Every method raises `RedisUnavailable` when the server does not answer in time."""

    def __init__(self, url: str) -> None:
        try:
            pool = BlockingConnectionPool.from_url(url, max_connections=16, decode_responses=True)
            pool.make_connection()  # type: ignore[no-untyped-call, unused-ignore]  # Refuses an unknown option.
        except (ValueError, TypeError, RedisError):
            # The address may hold a password, so neither it nor the library's error is shown.
            raise NeoError("--state is not a Redis address: give one such as redis://:password@host:6379/0") from None
        self._redis = Redis.from_pool(pool)
        self._scripts = {name: self._redis.register_script(_PRELUDE + body) for name, body in _SCRIPTS.items()}

    async def counts(self) -> Counts:
        fields = await self._run("counts")
        return {_parse_count_key(name): int(count) for name, count in zip(fields[::2], fields[1::2], strict=True)}

    async def claim(
        self, key: str, count_keys: Collection[CountKey], limits: Counts, seconds: float, replaces: str
    ) -> bool:
        claimed = await self._run(
            "claim",
            key=key,
            count_keys=[json.dumps(count_key) for count_key in count_keys],
            limits={json.dumps(count_key): limit for count_key, limit in limits.items()},
            seconds=seconds,
            replaces=replaces,
        )
        return bool(claimed)

    async def release(self, keys: Collection[str]) -> None:
        await self._run("release", keys=list(keys))

    async def touch(self, seconds: dict[str, float]) -> str:
        """Renew each key for its seconds. Return the epoch, which changes whenever the server has lost its data."""
        return str(await self._run("touch", seconds=seconds, epoch=uuid.uuid4().hex))

    async def postpone_expiry(self, seconds: float) -> None:
        """Move deadlines so that nothing expires within `seconds`."""
        await self._run("postpone_expiry", seconds=seconds)

    async def expire(self) -> list[str]:
        return list(await self._run("expire"))

    async def close(self) -> None:
        await self._redis.aclose()

    async def _run(self, script: str, **args: object) -> Any:
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                return await self._scripts[script](_KEYS, [json.dumps(args)])
        except (RedisError, OSError) as error:
            raise RedisUnavailable(str(error) or f"no answer in {_TIMEOUT_SECONDS:g} s") from error


@lru_cache(maxsize=65536)
def _parse_count_key(name: str) -> CountKey:
    return tuple(json.loads(name))
