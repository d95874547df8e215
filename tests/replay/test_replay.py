import json
import signal
import time

import pytest

from neo.storage import open_store
from neo.storage.export import stored_records
from tests.sources.har_files import an_entry, write_har
from tests.support.commands import neo_here
from tests.support.processes import NEO, free_port, wait_until


@pytest.fixture
def replay(tmp_path, base, new):
    def run(source, *flags, store="store"):
        if isinstance(source, str):
            (tmp_path / "urls.txt").write_text(source)
            source = tmp_path / "urls.txt"
        return neo_here("replay", source, "--base", base.url, "--new", new.url, "--store", tmp_path / store, *flags)

    return run


def records(store):
    return list(stored_records(open_store(str(store)), []))


def compared(tmp_path):
    neo_here("compare", tmp_path / "store", "--all", "-o", tmp_path / "delta.json")
    return json.loads((tmp_path / "delta.json").read_text())


def test_a_replay_finds_the_change_and_nothing_else(replay, base, new, tmp_path):
    base.answer, new.answer = lambda *_: (200, {"price": 1}), lambda *_: (200, {"price": "1"})
    result = replay("/items/1\n/items/2\n", "--control", base.url)
    assert (result.exit_code, result.stderr) == (0, "")
    assert [
        (found["path"], found["pairs"]) for found in compared(tmp_path)["findings"] if found["status"] == "issue"
    ] == [("$.price", 2)]


def test_the_delta_of_a_replay_names_the_host_of_each_build(replay, base, new, tmp_path):
    replay("/items/1\n", "--control", base.url)
    hosts = {each["side"]: each["hosts"] for each in compared(tmp_path)["deployments"]}
    assert [f"http://{host}" for side in ("BASE", "NEW") for host in hosts[side]] == [base.url, new.url]


def test_requests_go_only_to_the_urls_on_the_command_line(replay, base, new, a_build):
    bystander = a_build()
    base.answer = new.answer = lambda path, _: (302 if path == "/moved" else 200, {})
    replay(f"{bystander.url}/a\nGET {bystander.url}/moved\n")
    assert bystander.requests == []
    for build in (base, new):
        assert sorted(request.path for request in build.requests) == ["/a", "/moved"]
        assert {f"http://{request.headers['Host']}" for request in build.requests} == {build.url}


def test_what_is_not_sent_is_counted_and_named(replay, new):
    result = replay("/a\nPOST /basket\nnonsense\n/logout\nDELETE /a\n")
    assert [request.path for request in new.requests] == ["/a"]
    assert "2 left out (urls.txt line 2, urls.txt line 5): a method" in result.stderr
    assert "1 left out (urls.txt line 3): not a URL" in result.stderr
    assert "1 left out (urls.txt line 4): a logout" in result.stderr


def test_a_har_file_gives_its_own_site_s_requests_with_their_bodies(replay, new, tmp_path):
    har = write_har(
        tmp_path / "visit.har",
        an_entry("https://shop.test/", headers=[(":path", "/"), ("Accept", "text/html"), ("If-None-Match", '"1"')]),
        an_entry("https://ads.test/pixel", 1, headers=[("Cookie", "theirs=1")]),
        an_entry("https://shop.test/find", 2, "POST", postData={"mimeType": "application/json", "text": '{"q": "é"}'}),
    )
    result = replay(har, "--methods", "get, post", "--concurrency", "1")
    page, posted = new.requests
    assert (page.headers["Accept"], page.headers["If-None-Match"]) == ("text/html", None)
    assert (posted.body.decode(), posted.headers["Content-Type"]) == ('{"q": "é"}', "application/json")
    assert "visit.har entry 2" in result.stderr


def test_a_store_is_replayed_with_headers_in_place_of_masked_credentials(replay, new, tmp_path):
    replay(
        "/a?x=1\n", "-H", "Authorization: Bearer first-secret-value", "-H", "Cookie: sid=first-session", "-H", "X-A: b"
    )
    replay(tmp_path / "store", "-H", "authorization: Bearer second-secret-value", store="again")
    headers = new.requests[1].headers
    assert new.requests[1].path == "/a?x=1"
    assert (headers.get_all("Authorization"), headers["Cookie"], headers["X-A"]) == (
        ["Bearer second-secret-value"],
        None,
        "b",
    )
    assert "secret-value" not in repr(records(tmp_path / "store") + records(tmp_path / "again"))


def test_any_method_can_be_named_and_a_header_goes_out_as_utf_8(replay, new):
    replay("/a\n", "--methods", "propfind get", "-H", " x-Price : 5 € ")
    assert ("x-Price", "5 €".encode().decode("latin-1")) in new.requests[0].headers.items()


def test_a_dead_build_is_evidence(replay, new, tmp_path):
    new.url = f"http://127.0.0.1:{free_port()}"
    assert "(--new): the connection was refused" in replay("/a\n").stderr
    assert [found["comparator"] for found in compared(tmp_path)["findings"]] == ["status"]


def test_concurrency_and_limit_hold(replay, base):
    handle, in_flight, counts = base.handle, [], []

    def slowly(request):
        in_flight.append(request)
        counts.append(len(in_flight))
        time.sleep(0.05)
        in_flight.pop()
        return handle(request)

    base.handle = slowly
    replay("/a\n" * 20, "--concurrency", "3", "--limit", "9")
    assert len(base.requests) == 9
    assert max(counts) <= 3


def test_the_original_pacing_is_kept(replay, tmp_path):
    line = '::1 - - [05/Jan/2026:10:17:{} +0000] "GET /a HTTP/1.1" 200 1\n'
    replay(line.format("00") + line.format("20") + line.format("40"), "--speed", "40")
    times = [record.started_at for record in records(tmp_path / "store")]
    assert (max(times) - min(times)).total_seconds() >= 0.7


def test_an_interrupted_replay_stores_what_it_sent(start, base, new, tmp_path):
    (tmp_path / "urls.txt").write_text("/a\n" * 5000)
    flags = ["--base", base.url, "--new", new.url, "--store", tmp_path / "store", "--rate", "50"]
    process = start([*NEO, "replay", tmp_path / "urls.txt", *flags])
    wait_until(lambda: len(new.requests) > 2)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 2
    assert len(records(tmp_path / "store")) == len(base.requests) + len(new.requests) < 10_000


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        ("nonsense\n", [], "holds no request to send"),
        ("/a\n", ["--speed", "2"], "urls.txt line 1 has none"),
        ("/a\n", ["-H", "hunter2"], "Name: value"),
        ("/a\n", ["-H", "Key: hunter2\r\nOther: 1"], "Name: value"),
        ("/a\n", ["-H", "Content-Length: 1"], "leave out Content-Length"),
        ("/a\n", ["--methods", ""], "give methods such as"),
        ("/a\n", ["--pool", "../up"], "--pool"),
    ],
)
def test_bad_input_sends_nothing(replay, base, source, flags, message):
    result = replay(source, *flags)
    assert (result.exit_code, base.requests) == (2, [])
    assert message in result.stderr
    assert "hunter2" not in result.stderr


def test_the_recorded_status_is_kept_from_every_source_that_has_one(replay, tmp_path):
    entry = an_entry("https://shop.test/a")
    entry["response"]["status"] = 201
    sources = [
        ("/a\n", None),
        ('203.0.113.9 - - [05/Jan/2026:11:17:00 +0100] "GET /a HTTP/1.1" 404 5\n', 404),
        (write_har(tmp_path / "visit.har", entry), 201),
        (tmp_path / "store-0", 200),
        (tmp_path / "store-1", 404),
    ]
    for number, (source, status) in enumerate(sources):
        replay(source, store=f"store-{number}")
        assert [record.recorded_status for record in records(tmp_path / f"store-{number}")] == [status, status]


def test_a_request_whose_body_was_not_saved_is_not_sent_empty(replay, new, tmp_path):
    entries = an_entry("https://shop.test/a"), an_entry("https://shop.test/b", method="POST", bodySize=12)
    result = replay(write_har(tmp_path / "visit.har", *entries), "--methods", "GET,POST")
    assert [request.path for request in new.requests] == ["/a"]
    assert "body was not stored whole" in result.stderr
