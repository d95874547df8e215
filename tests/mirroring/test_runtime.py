import asyncio

from neo.capture import metrics
from neo.http.target import parse_target
from neo.mirroring.reload import SetupWatch
from neo.mirroring.runtime import Mirror


def test_a_worker_counts_all_that_the_one_before_it_had_begun():
    board = metrics.Board.for_workers(1)
    row = board.worker_row(0)
    for metric, count in [(metrics.SEEN, 6), (metrics.SAMPLED, 5), (metrics.SENT, 3), (metrics.CAPTURED, 3)]:
        row.add(metric, count=count)

    async def succeed():
        await Mirror(SetupWatch(None), board, 0, b"spare", parse_target("127.0.0.1:1")).close()

    asyncio.run(succeed())
    assert [row.get(metric, "worker_died") for metric in (metrics.PASSED, metrics.UNSENT, metrics.DROPPED)] == [1, 2, 3]
