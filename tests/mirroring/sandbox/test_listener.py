import asyncio
import time

from neo.capture.sandbox.captures import AwaitedCaptures
from neo.http.body_buffer import MemoryBudget
from neo.http.target import Target
from neo.mirroring.sandbox.listener import CaptureListener
from neo.sandbox.envelope import EnvelopeKey, Setback

KEY, UPSTREAM = EnvelopeKey(b"a secret"), Target("http", "127.0.0.1", 1)


async def post(connection, mirror_id, size=0, age=0):
    reader, writer = connection
    sealed = KEY.seal("capture", mirror_id, {"draws": bytes(size)}, time.time() - age)
    writer.write(b"POST /.neo/capture/%b HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (mirror_id.encode(), len(sealed)))
    writer.write(sealed)
    assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 204")
    return sealed


def test_captures_share_one_connection_and_take_no_more_than_the_budget():
    async def main():
        captures = AwaitedCaptures(budget := MemoryBudget(300_000))
        listener = CaptureListener(captures)
        connection = await asyncio.open_connection(*await listener.open(None, UPSTREAM))
        for mirror_id in "abc":
            captures.expect(mirror_id, KEY)
        first = await post(connection, "a", 200_000)
        await post(connection, "b", 200_000)
        await post(connection, "c", age=1000)
        assert [await captures.wait(one, 60) for one in "abc"] == [first, Setback("no_memory"), Setback("expired")]
        assert budget.free == 300_000 - len(first)
        for mirror_id in "abc":
            captures.forget(mirror_id)
        assert budget.free == 300_000
        connection[1].close()
        listener.close()

    asyncio.run(main())


def test_the_connection_that_was_silent_longest_makes_room(monkeypatch):
    monkeypatch.setattr("neo.mirroring.sandbox.listener.MAX_CONNECTIONS", 2)

    async def main():
        listener = CaptureListener(AwaitedCaptures(MemoryBudget(0)))
        address = await listener.open(None, UPSTREAM)
        await post(busy := await asyncio.open_connection(*address), "a")
        await post(silent := await asyncio.open_connection(*address), "b")
        await post(busy, "c")
        await post(last := await asyncio.open_connection(*address), "d")
        assert await silent[0].read() == b""
        await post(busy, "e")
        for _, writer in (busy, silent, last):
            writer.close()
        listener.close()

    asyncio.run(main())
