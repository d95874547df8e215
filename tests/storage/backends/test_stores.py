import pickle
import stat
import subprocess
import sys
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from neo.errors import NeoError
from neo.storage import StoreError, WrongSetting, list_segments, open_store, parse_store_address, write_records
from tests.storage.contents import records_in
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


def test_listing_an_hour_does_not_walk_the_whole_store(tmp_path, monkeypatch):
    store = open_store(tmp_path)
    write_records(store, [a_record(id=an_id(at=START + timedelta(days=day))) for day in range(-20, 20)])
    opened = []
    names = store._names
    monkeypatch.setattr(store, "_names", lambda folder: opened.append(folder) or names(folder))

    assert len(list_segments(store, START, START + timedelta(hours=1))) == 1
    assert {folder.split("/")[2] for folder in opened if folder.count("/") > 2} == {"2026-01-05", "2026-01-06"}


def test_s3_lists_and_deletes_past_a_thousand_keys_and_a_window_reads_one_page(moto_store):
    from moto.s3.models import s3_backends

    store = open_store(moto_store)
    for minute in range(2100):
        key = f"mirror/BASE/shop/{START + timedelta(minutes=minute):%Y-%m-%d/%H/%M}-w-0.jsonl.zst"
        s3_backends["123456789012"]["aws"].put_object(moto_store.split("/")[2], key, b"x")
    calls = []
    with store._client("watch") as client:
        client.meta.events.register("before-call.s3.*", lambda model, **_: calls.append(model.name))

    assert len(list_segments(store, START + timedelta(hours=17), START + timedelta(hours=18))) == 60
    assert len(calls) == 4, "one for each side's pools, and one page"

    segments = list_segments(store)
    assert len(segments) == 2100
    store.delete(segment.key for segment in segments[:1500])
    assert (calls.count("DeleteObjects"), len(list_segments(store))) == (2, 600)


def test_an_s3_body_that_breaks_off_is_asked_for_again_but_not_forever(monkeypatch):
    bodies = [b"wh", b"", b"whole", b"w", b"w", b"w", b"whole"]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 5\r\n\r\n" + bodies.pop(0))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        store = open_store("s3://bucket")
        try:
            assert store.get("key") == b"whole"
            with pytest.raises(StoreError, match="cannot read the store"):
                store.get("key")
        finally:
            server.shutdown()


def test_wrong_s3_settings_are_named_and_told_from_an_outage(minio_store, monkeypatch):
    with pytest.raises(WrongSetting, match="s3://no-such-bucket/x: the bucket does not exist"):
        open_store("s3://no-such-bucket/x").check()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(WrongSetting, match="the secret key is wrong"):
        open_store(minio_store).check(write=True)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    with pytest.raises(StoreError, match=r"http://127\.0\.0\.1:1 cannot be reached") as raised:
        open_store(minio_store).check()
    assert not isinstance(raised.value, WrongSetting)


def test_a_missing_folder_is_an_error_rather_than_an_empty_store(tmp_path):
    with pytest.raises(WrongSetting, match="typo: No such file"):
        list_segments(open_store(tmp_path / "typo"))


def test_a_folder_store_is_private_to_its_owner(tmp_path):
    write_records(open_store(tmp_path / "made" / "store"), [a_record()])

    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == {0o600, 0o700}


@pytest.mark.parametrize("pool", ["../../out", "/etc", "..", ".", "a\\b", "a%2Fb", "é\n"])
def test_no_pool_name_leads_out_of_its_folder(tmp_path, pool):
    write_records(open_store(tmp_path / "store"), [a_record(pool=pool)])

    assert [path.parents[3] for path in tmp_path.rglob("*.zst")] == [tmp_path / "store" / "BASE"]
    assert [record.pool for record in records_in(tmp_path / "store")] == [pool]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("s3://bucket", ("s3", "s3://bucket", None)),
        (" S3://bucket//a/b/NEW/ ", ("s3", "s3://bucket/a/b", "NEW")),
        ("s3://bucket/new", ("s3", "s3://bucket/new", None)),
        ("/srv/neo/BASE/", ("folder", "/srv/neo", "BASE")),
        ("file:///srv/my%20neo", ("folder", "/srv/my neo", None)),
        ("https://collector:8300/control", ("collector", "https://collector:8300", "CONTROL")),
        ("http://base", ("collector", "http://base", None)),
    ],
)
def test_an_address_is_read_as_meant(text, meant):
    assert parse_store_address(text) == meant


@pytest.mark.parametrize(
    "text", ["", "s3://", "s3:/bucket", "gs://bucket", "s3://minio:9000/b", "http://c:port", "http://me:hunter2@c"]
)
def test_a_wrong_address_is_refused_without_showing_a_password(text):
    with pytest.raises(NeoError, match="the store is") as raised:
        open_store(text)
    assert "hunter2" not in str(raised.value)


def test_boto3_is_not_imported_until_an_s3_store_is_opened():
    script = (
        "import sys, neo.storage as s, neo.fleet; s.parse_store_address('s3://b'); s.open_store('folder');"
        "print({'boto3', 'aiohttp'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
