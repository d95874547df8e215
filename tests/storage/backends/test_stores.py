import pickle
from datetime import timedelta

import pytest

from neo.storage import list_segments, open_store, write_records
from tests.support.records import START, a_record, an_id


@pytest.fixture(params=["folder", "moto_store", "minio_store"])
def store(request, tmp_path):
    return open_store(tmp_path if request.param == "folder" else request.getfixturevalue(request.param))


def test_every_store_puts_gets_lists_and_deletes_alike(store):
    keys = ["a-b/1", "a/1", "a/2/x", "a/3 %2F é", "b"]
    for key in keys:
        store.put(key, key.encode())
    store.check()
    store.check(write=True)

    assert [stored.key for stored in store.list("")] == keys
    assert list(store.list("a/", after="a/2")) == [("a/2/x", 5), ("a/3 %2F é", 10)]
    assert list(store.folders("a/")) == ["2"]
    assert list(store.list("absent/")) == []
    assert pickle.loads(pickle.dumps(store)).get("a/2/x") == b"a/2/x"
    assert (store.get("a/2/x", range(2, 99)), store.get("b", range(5, 9)), store.get("c")) == (b"2/x", b"", None)

    store.delete(["a/1", "a/2/x", "absent"])
    assert [stored.key for stored in store.list("")] == ["a-b/1", "a/3 %2F é", "b"]


def test_a_window_lists_the_minutes_that_it_overlaps(store):
    minutes = [START + timedelta(minutes=minute) for minute in (-1440, -1, 0, 1, 43, 44, 1440)]
    write_records(store, [a_record(id=an_id(at=minute), pool="my shop") for minute in minutes])
    store.put("BASE/my%20shop/2026-01-05/10/notes.txt", b"not ours")

    listed = list_segments(store, START + timedelta(seconds=30), START + timedelta(minutes=44))

    assert [(segment.pool, segment.minute) for segment in listed] == [("my shop", minute) for minute in minutes[2:5]]
