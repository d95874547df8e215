from datetime import timedelta

from neo.loss import RequestCount
from neo.storage import open_store, read_losses, read_request_counts
from neo.storage.prune import prune
from neo.storage.spool.request_counts import RequestCountUploader
from tests.support.records import START

TWO_POSTS = RequestCount(minute=START, pool="shop", method="POST", outcome="method", count=2)


def test_counts_outlast_a_failing_store_and_count_once_until_they_are_pruned(tmp_path):
    store = open_store(tmp_path)
    uploader = RequestCountUploader(store, "web")
    (tmp_path / "LOSSES").touch()
    uploader.add([TWO_POSTS])
    uploader.upload(at_once=True)
    (tmp_path / "LOSSES").unlink()
    for _ in range(2):
        uploader.add([TWO_POSTS])
        uploader.upload(at_once=True)
    assert ([one.count for one in read_request_counts(store, None, None)], read_losses(store)) == ([6], [])
    prune(store, START + timedelta(minutes=1))
    assert read_request_counts(store, None, None) == []
