from datetime import timedelta

import pytest

from neo.batch import WindowChoice
from neo.delta import write_delta
from neo.loss import RequestCount
from neo.storage import open_store, write_request_counts
from tests.batch.stores import compared, equal_pairs, upload
from tests.support.records import START


def drop(folder, path, count):
    minute = START.replace(second=0, microsecond=0)
    dropped = RequestCount(minute=minute, pool="shop", method="GET", outcome="dropped", count=count, path=path)
    write_request_counts(open_store(folder), [dropped], "web")


@pytest.mark.parametrize(
    ("compared_path", "dropped_path", "count", "verdict"),
    [
        ("/", "/items/7", 5, "inconclusive"),
        ("/", "/items/7", 4, "pass"),
        ("/items/1", "/items/7", 5, "pass"),
        ("/graphql?query={cart}", "/graphql", 5, "pass"),
    ],
)
def test_dropped_copies_count_for_their_route(tmp_path, compared_path, dropped_path, count, verdict):
    drop(upload(tmp_path, *equal_pairs(20, path=compared_path)), dropped_path, count)
    assert compared(tmp_path).verdict == verdict


def test_a_minute_that_two_windows_share_counts_once(tmp_path):
    store, file = tmp_path / "store", tmp_path / "delta.json"
    drop(upload(store, *equal_pairs(20)), "/items/7", 5)
    until = START.replace(second=59)
    write_delta(first := compared(store, choice=WindowChoice(until=until)), file)
    second = compared(store, choice=WindowChoice(after=file), now=until + timedelta(hours=1))
    assert [sum(route.unpaired for route in delta.routes) for delta in (first, second)] == [5, 0]
