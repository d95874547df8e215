import asyncio

from neo.capture import metrics
from neo.http.target import parse_target
from neo.mirroring.reload import ConfigWatcher
from neo.mirroring.runtime import MirrorRuntime
from neo.mirroring.shared_memory import SharedMemory


def test_a_worker_counts_all_that_the_one_before_it_had_begun():
    shared = SharedMemory.create(1)
    counters = shared.worker_counters(0)
    for metric, count in [
        (metrics.REQUESTS_SEEN, 6),
        (metrics.REQUESTS_SAMPLED, 5),
        (metrics.COPIES_SENT, 3),
        (metrics.RECORDS_CAPTURED, 3),
    ]:
        counters.add(metric, count=count)

    async def succeed():
        await MirrorRuntime(ConfigWatcher(None), shared, 0, b"spare", parse_target("127.0.0.1:1")).close()

    asyncio.run(succeed())
    assert [
        counters.get(metric, "worker_died")
        for metric in (metrics.REQUESTS_PASSED, metrics.COPIES_DROPPED, metrics.RECORDS_DROPPED)
    ] == [1, 2, 3]
