import pytest
import redis

PROTOCOLS = ["protocol=2", "protocol=3"] if redis.VERSION >= (5,) else [""]


@pytest.fixture(autouse=True)
def server(builds, redis_server):
    redis_server.client.flushall()
    redis_server.client.script_flush()
    builds.prepare(f"""
        import redis, redis.asyncio
        from redis.backoff import NoBackoff
        from redis.retry import Retry
        path = {redis_server.path!r}
        r = redis.Redis(unix_socket_path=path)
        def caught(function):
            try:
                return function()
            except redis.RedisError as error:
                return f'{{type(error).__name__}}: {{error}}'
    """)
    return redis_server.client


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("is_decoded", [False, True])
def test_every_shape_of_reply_comes_back(builds, server, protocol, is_decoded):
    base = builds.unchanged(f"""
        r = redis.Redis(unix_socket_path=path, decode_responses={is_decoded}, client_name="shop", {protocol})
        [r.set("a", "é"), r.get("a"), r.get("none"), r.incr("n"), r.hset("h", mapping=dict(x=1)), r.hgetall("h"),
         r.sadd("s", 1), r.smembers("s"), r.zadd("z", dict(m=1.5, top="inf")), r.zrange("z", 0, -1, withscores=True),
         r.dump("a"), list(r.scan_iter("h")), caught(lambda: r.incr("h"))]
    """)
    assert "ResponseError: WRONGTYPE" in base.result
    assert base.calls[0]["ask"] == {"commands": [[b"SET", b"a", "é".encode()]]}
    assert [call["is_write"] for call in base.calls[:2]] == [True, False]
    assert server.get("n") == b"1"


def test_pipelines_transactions_and_scripts(builds, server):
    base = builds.unchanged("""
        def move(pipe):
            value = pipe.get("n")
            pipe.multi()
            pipe.set("m", value)
        script = r.register_script("return {redis.call('incr', KEYS[1]), ARGV[1]}")
        [r.pipeline().incr("n").lpush("n", 1).get("n").execute(raise_on_error=False),
         r.pipeline(transaction=False).incr("n").get("n").execute(), r.transaction(move, "n"), script(["n"], ["x"]),
         caught(r.pipeline().execute_command("NOPE").execute)]
    """)
    assert "[2, b'2'], [True], [3, b'x']" in base.result
    assert server.get("n") == b"3"


def test_asyncio(builds, server):
    base = builds.unchanged("""
        a = redis.asyncio.Redis(unix_socket_path=path)
        found = [await a.incr("n"), await a.pipeline().incr("n").hgetall("n").execute(raise_on_error=False)]
        await a.connection_pool.disconnect()
        found
    """)
    assert base.result.startswith("[1, [2, ") and "ResponseError" in base.result
    assert server.get("n") == b"2"


def test_a_warm_build_and_a_cold_one_make_the_same_calls(builds):
    client = "r = redis.Redis(unix_socket_path=path, db=2, client_name='shop', health_check_interval=30)"
    builds.prepare(client)
    cold = builds.unchanged("r.get('a')")
    assert (
        [call["ask"] for call in cold.calls]
        == [call["ask"] for call in builds.unchanged("r.get('a')").calls]
        == [{"commands": [[b"GET", b"a"]]}]
    )


def test_the_cache_of_django(builds, server):
    base = builds.unchanged("""
        from django.core.cache.backends.redis import RedisCache
        c = RedisCache(f"unix://{path}", {})
        [c.get_or_set("a", {"x": 1}), c.set_many({"n": 1, "m": 2}), c.incr("n"), c.get_many(["a", "n"]), c.delete("m")]
    """)
    assert base.result == "[{'x': 1}, [], 2, {'a': {'x': 1}, 'n': 2}, True]"


@pytest.mark.parametrize(
    ("changed", "result", "sources"),
    [
        ("r.get('a'), r.get('a')", "(b'old', b'old')", ["same", "repeated"]),
        ("r.get('b')", "neo_agent.hooks.calls.Unanswered", ["none"]),
        ("r.set('a', 'other', ex=5)", "True", ["similar"]),
        ("r.set('a', 'other', get=True)", "neo_agent.hooks.calls.Unanswered", ["none"]),
        ("r.set('b', 1), r.delete('a')", "(True, 1)", ["made_up", "made_up"]),
        ("r.incr('other')", "neo_agent.hooks.calls.Unanswered", ["none"]),
        ("r.incr('n', 5), r.ping()", "(1, True)", ["similar"]),
        ("r.pipeline().get('a').incr('n').sadd('s', 1).execute()", "[b'old', 1, 1]", ["made_up"]),
        ("r.get('a'), r.pipeline().get('a').execute()", "neo_agent.hooks.calls.Unanswered", ["same", "none"]),
    ],
)
def test_a_changed_build_is_answered_by_the_rules_and_performs_nothing(builds, server, changed, result, sources):
    server.set("a", "old")
    _, new = builds.pair("r.get('a'), r.set('a', 'new'), r.pipeline().incr('n').expire('n', 99).execute()", changed)
    assert (new.result.partition(":")[0], new.sources, new.problem) == (result, sources, None)
    assert {key: server.get(key) for key in server.scan_iter()} == {b"a": b"new", b"n": b"1"}


def test_a_failure_to_connect_and_a_timeout_are_raised_again(builds, closed_port):
    base = builds.unchanged(f"""
        once = Retry(NoBackoff(), 0)
        down = redis.Redis("127.0.0.1", {closed_port}, retry=once)
        slow = redis.Redis(unix_socket_path=path, retry=once, single_connection_client=True)
        if slow.connection._sock:
            slow.connection._sock.settimeout(0.01)
        [r.get("a"), caught(lambda: down.get("a")), caught(lambda: slow.blpop("empty")), r.get("a")]
    """)
    assert "[None, 'ConnectionError: " in base.result
    assert "TimeoutError: " in base.result


def test_what_cannot_be_captured_costs_only_the_pair(builds, server):
    large = builds.base.run("r.set('a', b'x' * 5_000_000), len(r.get('a'))", [])
    assert (large.result, large.problem["cause"]) == ("(True, 5000000)", "too_large")
    subscribed = builds.base.run("r.pubsub().subscribe('news')", [])
    assert (subscribed.result, subscribed.problem["cause"]) == ("None", "unhooked")
    buggy = builds.base.run(
        """
        from unittest import mock
        with mock.patch("neo_agent.hooks.redis.encode", side_effect=KeyError):
            count = r.incr("n")
        count
        """,
        [],
    )
    assert (buggy.result, buggy.problem["cause"]) == ("1", "agent_error")


def test_a_sandbox_that_is_starting_sees_an_empty_cache(builds, server):
    server.set("a", "old")
    assert builds.new.run("r.ping(), r.get('a'), r.set('a', 1)").result == "(True, None, True)"
    assert server.get("a") == b"old"
