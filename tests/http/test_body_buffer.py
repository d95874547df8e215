import hashlib

from neo.http.body_buffer import BodyBuffer, MemoryBudget


def test_buffers_share_their_memory_and_fall_back_to_a_digest():
    budget = MemoryBudget(10)
    first, second = (BodyBuffer(8, hashlib.sha256, budget) for _ in range(2))
    for buffer in (first, second):
        buffer.add(b"abcd")
        buffer.add(b"efgh")
    assert first.content == b"abcdefgh"
    assert second.withheld.digest == hashlib.sha256(b"abcdefgh").hexdigest()
    first.add(b"i")
    assert (first.withheld.length, budget.free) == (9, 10)
