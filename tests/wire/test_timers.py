import asyncio

import pytest

from neo.wire.timers import PeerTimeout


def test_a_limit_starts_again_for_as_long_as_it_is_extended():
    answers = [True, True, False]
    limit = PeerTimeout(0.001, extend=lambda: answers.pop(0))

    async def hang():
        async with limit:
            await asyncio.Event().wait()

    with pytest.raises(TimeoutError):
        asyncio.run(hang())
    assert (answers, limit.has_expired) == ([], True)
