import subprocess
import sys
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from neo.storage import StoreConfigError, StoreError, list_segments, open_store
from tests.support.records import START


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
    with pytest.raises(StoreConfigError, match="s3://no-such-bucket/x: the bucket does not exist"):
        open_store("s3://no-such-bucket/x").check()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(StoreConfigError, match="the secret key is wrong"):
        open_store(minio_store).check(write=True)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    with pytest.raises(StoreError, match=r"http://127\.0\.0\.1:1 cannot be reached") as raised:
        open_store(minio_store).check()
    assert not isinstance(raised.value, StoreConfigError)


def test_boto3_is_not_imported_until_an_s3_store_is_opened():
    script = (
        "import sys, neo.storage as s, neo.fleet; s.parse_store_address('s3://b'); s.open_store('folder');"
        "print({'boto3', 'aiohttp'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
