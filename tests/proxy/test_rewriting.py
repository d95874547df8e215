"""Rules that rewrite copies and choose them by their body, through real proxies and `neo replay`."""

import json

import msgspec
import pytest

from neo.importing.parse_record import parse_record
from neo.replay.stored import StoredTraffic
from neo.sources.skipped import Skipped
from tests.batch.stores import blind_spots_of, compared
from tests.proxy.fake_agents import Recording, Sandbox
from tests.proxy.origin import reply
from tests.proxy.running import SECRET, get, records
from tests.support.processes import neo, wait_until

JSON = {"Content-Type": "application/json"}
QUERY, MUTATION = (json.dumps({"query": text}).encode() for text in ("{ a }", "mutation { b }"))
RULES = """[mirror]
include = [{ path = "/v1/*" }, { path = "/graphql", graphql = "query" }]
rewrite = { prefix = "/v1", to = "/v2", set_query = { engine = "new" } }
"""


def echo(seen):
    seen.read_body()
    return reply(json.dumps({"self": seen.path}).encode(), b"Content-Type: application/json")


def judged(store):
    return compared(store, RULES, now=None, secret=SECRET.encode())


def assert_rewritten_and_equal(store, new, control, pairs):
    assert "/v2/items?page=2&engine=new" in new.paths()
    assert "/v1/items?page=2" in control.paths()
    assert [seen.body for seen in new.seen if seen.path == "/graphql"] == [QUERY]
    assert len(new.seen) == 2
    delta = judged(store)
    assert (delta.verdict, delta.findings) == ("pass", [])
    assert (delta.totals.identical, delta.totals.pairs, delta.totals.pending) == (pairs, pairs, 0)
    assert [(spot.count, spot.where) for spot in blind_spots_of(delta, "mapped")] == [(1, ["GET /v1/items"])]
    return delta


@pytest.mark.parametrize("mode", ["requests", "visits"])
def test_copies_are_rewritten_and_only_queries_are_posted(proxy, origin, mode):
    """N and N+1 each call a recorded service, and a recorder stands in front of N+1 too."""
    service = proxy(origin().url, pool="stock", percentage=None)

    def calling(seen):
        get(service.port, "/stock", {"baggage": seen.header("baggage") or ""})
        return echo(seen)

    app, new, control = origin(calling), origin(calling), origin(calling)
    recorder = proxy(new.url, percentage=None)
    entry = proxy(app.url, target_hostname=recorder.url, control_hostname=control.url, rules=RULES, mode=mode)
    for each in (service, recorder, entry):
        each.ready()
    assert json.loads(entry.get("/v1/items?page=2").body) == {"self": "/v1/items?page=2"}
    for path, body in (("/graphql", QUERY), ("/graphql", MUTATION), ("/graphql", iter([MUTATION])), ("/v1/pay", QUERY)):
        assert entry.get(path, JSON, "POST", body).status == 200
    assert [seen.body for seen in app.seen] == [b"", QUERY, MUTATION, MUTATION, QUERY]
    metrics = entry.settled()
    assert (metrics["copies_dropped:filter"], metrics["requests_passed:method"]) == (2, 1)
    for each in (entry, recorder, service):
        each.stop()

    delta = assert_rewritten_and_equal(entry.store, new, control, pairs=4)
    assert [(share.requests, share.unmirrored, share.picked) for share in delta.methods if share.method == "POST"] == [
        (4, 3, 1)
    ]
    assert "mutation" not in repr(records(entry.store))
    imported = [parse_record(msgspec.json.encode(record), None, "default") for record in records(entry.store)]
    assert (sum(record.rewritten for record in imported), sum(record.left_out for record in imported)) == (1, 2)
    assert len(list(StoredTraffic(entry.store, None, None, None).requests(Skipped()))) == 2


def test_replay_follows_the_same_rules(origin, tmp_path):
    def har_entry(method, path, body=None):
        headers = [{"name": name, "value": value} for name, value in JSON.items()]
        request = {"method": method, "url": f"http://shop.test{path}", "headers": headers}
        request |= {"postData": {"mimeType": "application/json", "text": body.decode()}} if body else {}
        return {"startedDateTime": "2026-01-05T10:17:00Z", "request": request, "response": {"status": 200}}

    posts = [("/graphql", QUERY), ("/graphql", MUTATION), ("/v1/pay", QUERY)]
    entries = [har_entry("GET", "/v1/items?page=2"), *(har_entry("POST", *post) for post in posts)]
    (tmp_path / "visit.har").write_text(json.dumps({"log": {"entries": entries}}))
    (tmp_path / "neo.toml").write_text(RULES)
    base, new, control = origin(echo), origin(echo), origin(echo)
    builds = ["--base", base.url, "--new", new.url, "--control", control.url]
    done = neo("replay", "visit.har", *builds, "--store", "store", cwd=tmp_path, env={"MIRROR_SECRET": SECRET})
    assert done.returncode == 0, done.stderr
    assert len(base.seen) == 2
    assert_rewritten_and_equal(tmp_path / "store", new, control, pairs=2)


def test_an_envelope_holds_the_rewritten_url_and_no_mutation(proxy):
    with Recording() as base, Sandbox() as new:
        entry = proxy(base.url, target_hostname=new.url, rules=RULES, mode="sandbox").ready()
        wait_until(lambda: entry.metrics()["mirror_percentage"], "the listener")
        entry.get("/v1/items?page=2")
        for body in (QUERY, MUTATION):
            entry.get("/graphql", JSON, "POST", body)
        entry.settled()
        entry.stop()
    assert sorted((each["request"]["target"], each["request"]["body"] or b"") for each in new.opened) == [
        ("/graphql", QUERY),
        ("/v2/items?page=2&engine=new", b""),
    ]
    delta = judged(entry.store)
    assert (delta.totals.pairs, delta.totals.pending) == (2, 0)
    assert [finding.path for finding in delta.findings if finding.part == "request"] == []
    assert [spot.where for spot in blind_spots_of(delta, "mapped")] == [["GET /v1/items"]]
