"""`--from STORE`."""

import json
from collections import Counter
from datetime import timedelta

import pytest

from neo.errors import NeoError
from neo.load.plan import TrafficSource
from neo.load.traffic import sample_traffic
from neo.masking import Masker
from neo.record import Request
from neo.rules import Rules
from neo.secret import MaskKey
from neo.storage import open_store, write_records
from tests.load.known_server import known_server
from tests.load.running import load
from tests.support.records import START, a_record, a_response, an_id

SAFE_METHODS = {"GET", "HEAD", "OPTIONS"}


def write_store(folder, requests, at=START, **fields):
    """Each request is a URL or a `Request`. One with `status=404` in it got that status."""
    masker = Masker(Rules().mask, MaskKey.from_secret(b"test"))
    records = []
    for number, request in enumerate(requests):
        if isinstance(request, str):
            request = Request(method="GET", url=f"http://shop.test{request}")
        response = a_response(status=404 if "status=404" in request.url else 200)
        records.append(masker.mask(a_record(id=an_id(number, at), request=request, response=response, **fields)))
    write_records(open_store(str(folder)), records)
    return str(folder)


def test_production_traffic_goes_by_weight_to_the_given_host_alone_without_writes_or_tokens(server, tmp_path):
    with known_server() as production:
        headers = [
            ("Host", "shop.test"),
            ("Authorization", "Bearer abcdef0123456789"),
            ("Cookie", "session=abcdef0123456789"),
            ("X-Api-Key", "abcdef0123456789"),
            ("X-HTTP-Method-Override", "DELETE"),
            ("RequestMirrorId", an_id()),
            ("X-neo_email_string_0123456789abcdef", "1"),
            ("baggage", "a=b"),
            ("Connection", "close"),
            ("accept-language", "de"),
        ]
        url = production.url
        requests = [
            *(
                Request(method="GET", url=f"{url}/items/{n}?api_key=abcdef012345&a=1", headers=headers)
                for n in range(70)
            ),
            *["/missing?status=404"] * 20,
            *[f"/away?to={url}/lured"] * 10,
            *[Request(method="POST", url=f"{url}/orders", body="{}")] * 50,
            "/people/ann@shop.example",
        ]
        store = write_store(tmp_path / "store", requests)
        run = load(tmp_path, None, f"--from {store} --new {server.url} --clients 300 --think 1m --steady 2")

    assert (run.code, run.causes) == (0, set()), run.stdout
    assert not production.seen
    shares = {name: figures["count"] / 300 for name, figures in run.operations.items() if name != "connect"}
    assert shares == pytest.approx({"GET /items/{id}": 0.7, "GET /missing": 0.2, "GET /away": 0.1}, abs=0.07)
    assert "neo_" not in repr(server.seen)
    item = server.requests_to("/items/")[0]
    assert item.target.endswith("?a=1") and item.headers["Host"] == server.url.removeprefix("http://")
    assert set(item.headers) == {"Host", "User-Agent", "Accept-Encoding", "Accept-Language"}
    assert "50 mirrored requests were left out, because the method is not in --methods" in run.stdout
    assert "were left out" in run.stderr, "said before the run too"


def test_writes_are_sent_when_asked_for_unless_their_body_was_masked(tmp_path):
    json = [("Content-Type", "application/json")]
    bodies = ['{"item": 7}', '{"password": "hunter2"}']
    store = write_store(tmp_path, [Request(method="POST", url="/cart", headers=json, body=body) for body in bodies])

    [request], warnings = sample_traffic(TrafficSource(store, None, 3600, {"POST"}), 1)
    assert (request.method, request.body) == ("POST", b'{"item": 7}')
    assert warnings == ["1 mirrored request was left out, because the path or body holds a masked value."]
    with pytest.raises(NeoError, match="has no request that can be sent"):
        sample_traffic(TrafficSource(store, None, 3600, SAFE_METHODS), 1)


def test_only_the_newest_production_traffic_of_one_pool_is_used(tmp_path):
    write_store(tmp_path, ["/old"], at=START - timedelta(hours=2))
    write_store(tmp_path, ["/copy"], side="NEW")
    write_store(tmp_path, ["/price"], pool="pricing")
    store = write_store(tmp_path, ["/new"])

    def paths(pool, last):
        return {request.path for request in sample_traffic(TrafficSource(store, pool, last, SAFE_METHODS), 1)[0]}

    assert paths("shop", 3600) == {"/new"}
    assert paths("shop", 86400) == {"/new", "/old"}
    with pytest.raises(NeoError, match="--pool: pricing, shop"):
        paths(None, 3600)


def test_a_large_store_is_sampled_evenly_and_the_same_for_a_seed(tmp_path, monkeypatch):
    monkeypatch.setattr("neo.load.traffic._MAX_REQUESTS", 200)
    source = TrafficSource(write_store(tmp_path, ["/early"] * 750 + ["/late"] * 250), None, 3600, SAFE_METHODS)

    sample, _ = sample_traffic(source, 1)
    assert len(sample) == 200 and 35 <= Counter(request.path for request in sample)["/late"] <= 65
    assert sample == sample_traffic(source, 1)[0] != sample_traffic(source, 2)[0]


def test_a_file_is_sent_as_it_is_but_its_routes_are_named_masked(tmp_path):
    entry = '{"request": "GET %s HTTP/1.1", "http_user_agent": "a/1", "http_cookie": "id=1"}\n'
    (tmp_path / "access.log").write_text(entry % "/people/ann@example.com" + entry % "/logout")
    [request], [warning] = sample_traffic(TrafficSource(str(tmp_path / "access.log"), None, 3600, {"GET"}), 1)
    assert (request.name, request.path) == ("GET /people/{email}", "/people/ann@example.com")
    assert request.headers == {"User-Agent": "a/1"}
    assert "line 2): a logout" in warning


@pytest.mark.parametrize(("sites", "path"), [((), "/page"), (("api.test",), "/items")])
def test_a_site_chooses_the_requests_of_a_file(tmp_path, sites, path):
    entries = [
        {"startedDateTime": "2026-01-05T10:00:00Z", "request": {"method": "GET", "url": url}}
        for url in ("https://shop.test/page", "https://api.test/items")
    ]
    (tmp_path / "visit.har").write_text(json.dumps({"log": {"entries": entries}}))
    [request], _ = sample_traffic(TrafficSource(str(tmp_path / "visit.har"), None, 3600, {"GET"}, sites), 1)
    assert request.path == path
