from datetime import timedelta

import pytest

from neo.errors import NeoError
from neo.record import Request, Withheld
from neo.sources.saved_request import INCOMPLETE_BODY
from neo.sources.skipped import Skipped
from neo.sources.store import DAMAGED_SEGMENT, read_records, read_store
from neo.storage import list_segments, open_store, write_records
from tests.support.records import START, a_record, an_id

PAGE = a_record(id=an_id(0), path="/page", role="entry")
CALL = a_record(id=an_id(1), path="/price", role="recorder", pool="pricing")
CALL_IN_ENTRY_POOL = a_record(id=an_id(2), path="/stock", parent="caller")
OTHER_ENTRY = a_record(id=an_id(3), path="/post", pool="blog")
TOKEN = "neo_secret_string_0123456789abcdef"


@pytest.fixture(params=[None, list], ids=["whole", "sampled"])
def read(request, tmp_path):
    def read(records, skipped=None, pool=None):
        write_records(open_store(tmp_path), records)
        return list(read_store(str(tmp_path), skipped or Skipped(), pool=pool, sample=request.param))

    return read


@pytest.mark.parametrize(
    ("records", "pool", "paths"),
    [
        ([PAGE, CALL, CALL_IN_ENTRY_POOL, a_record("NEW", path="/copy")], None, [b"/page"]),
        ([PAGE, CALL, CALL_IN_ENTRY_POOL], "shop", [b"/page", b"/stock"]),
        ([PAGE, CALL], "pricing", [b"/price"]),
        ([CALL], None, [b"/price"]),
    ],
)
def test_the_pool_is_the_named_one_or_else_the_entrys(read, records, pool, paths):
    assert [request.path for request in read(records, pool=pool)] == paths


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([PAGE, OTHER_ENTRY], {}, "--pool: blog, shop"),
        ([CALL, CALL_IN_ENTRY_POOL], {}, "--pool: pricing, shop"),
        ([PAGE], {"pool": "shoq"}, "--pool: shop"),
        ([a_record("NEW")], {}, "mirror or import some first"),
    ],
)
def test_an_unclear_pool_or_a_store_without_traffic_is_refused(read, records, options, message):
    with pytest.raises(NeoError, match=message):
        read(records, **options)


def test_a_period_without_traffic_is_refused(tmp_path):
    write_records(open_store(tmp_path), [PAGE])
    with pytest.raises(NeoError, match="give a longer --last"):
        list(read_records(str(tmp_path), Skipped(), pool=None, since=START + timedelta(hours=1)))


def test_masked_headers_and_the_content_encoding_are_dropped_but_a_masked_url_stays(read):
    headers = [("X-Key", TOKEN), ("Content-Encoding", "gzip"), ("Accept", "*/*")]
    [request] = read([a_record(request=Request(method="GET", url=f"http://shop.test/{TOKEN}", headers=headers))])

    assert (request.path, request.headers, request.status) == (f"/{TOKEN}".encode(), [(b"Accept", b"*/*")], 200)


def test_incomplete_bodies_and_damaged_segments_are_counted_once(read, tmp_path):
    store, skipped = open_store(tmp_path), Skipped()
    write_records(store, [a_record(id=an_id(9, START - timedelta(minutes=1)))])
    (tmp_path / list_segments(store)[0].key).write_bytes(b"damaged")
    cut = a_record(id=an_id(1), request=Request(method="POST", url="/", body="a", cut=True))
    withheld = a_record(id=an_id(2), request=Request(method="POST", url="/", withheld=Withheld("too large", 9, "d")))

    assert [request.path for request in read([PAGE, cut, withheld], skipped)] == [b"/page"]
    assert skipped.counts == {INCOMPLETE_BODY: 2, DAMAGED_SEGMENT: 1}
