import asyncio

from neo.wire.streams import EagerReader


def test_bytes_that_are_taken_at_once_never_overtake_those_that_wait():
    async def run():
        reader, taken, read = EagerReader(), [], []
        reader.take = lambda data: data != b"c" and not taken.append(data)

        async def read_all():
            while data := await reader.read(9):
                read.append(data)

        reading = asyncio.create_task(read_all())
        for pieces in ([b"a"], [b"b", b"c", b"d"], [b"e"]):
            for piece in pieces:
                reader.feed_data(piece)
            await asyncio.sleep(0)
        reading.cancel()
        reader.feed_data(b"f")
        return taken, read

    assert asyncio.run(run()) == ([b"b", b"e"], [b"a", b"cd"])
