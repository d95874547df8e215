import json
from pathlib import Path

import pytest

from neo.check.folder import emptied_folder
from neo.delta import read_delta
from tests.support.processes import free_port

ITEMS = [f"/items/{number}" for number in range(10)]
RESULTS = {"index.html", "junit.xml", "summary.md", "delta.json"}


def written():
    return {path.name for path in Path("out").iterdir()} & RESULTS


def test_each_run_into_one_folder_has_its_own_verdict(check, new):
    same, new.answer = new.answer, lambda *_: (200, {"stock": 3})
    assert check(ITEMS).exit_code == 1
    assert written() == RESULTS
    assert "$.stock" in Path("out/summary.md").read_text()
    page = Path("out/index.html").read_text()
    assert ("neo replay out/store --cause" in page, "is unknown" in page) == (True, False)

    new.answer = same
    Path("out/notes.txt").write_text("mine")
    assert check(ITEMS[:3]).exit_code == 0
    assert read_delta("out/delta.json").totals.pairs == 3

    Path("neo.toml").write_text("[criteria]\nmin_pairs = 5")
    assert check(ITEMS[:3]).exit_code == 3

    assert check(["nonsense"]).exit_code == 2
    assert (written(), Path("out/notes.txt").read_text()) == (set(), "mine")


def test_a_store_that_check_did_not_make_is_kept(check):
    Path("out/store/BASE").mkdir(parents=True)
    result = check(ITEMS)
    assert (result.exit_code, Path("out/store/BASE").exists()) == (2, True)
    assert "was not made by `neo check`" in result.output


def test_a_run_does_not_delete_its_source(check, run, base, new):
    check(ITEMS)
    result = run("check", "out/store", "--base", base.url, "--new", new.url, "-o", "out")
    assert (result.exit_code, written()) == (2, RESULTS)
    assert "its own source" in result.output


def test_a_header_that_a_log_has_redacted_is_named(check):
    request = {"method": "GET", "host": "shop.test", "uri": "/a", "headers": {"Cookie": ["REDACTED"]}}
    line = json.dumps({"ts": 1767608220.5, "logger": "http.log.access", "request": request, "status": 200})
    assert "were dropped: cookie (1 request)" in check([line]).output


@pytest.mark.parametrize(("recorded", "answered", "code"), [(200, 302, 3), (200, 200, 0), (401, 401, 0)])
def test_requests_that_are_turned_away_for_a_redacted_header_do_not_pass(check, base, new, recorded, answered, code):
    base.answer = new.answer = lambda *_: (answered, {})
    request = {"method": "GET", "host": "shop.test", "uri": "/a", "headers": {"Cookie": ["REDACTED"]}}
    line = json.dumps({"ts": 1767608220.5, "logger": "http.log.access", "request": request, "status": recorded})
    assert check([line]).exit_code == code


def test_a_collection_s_unset_credential_is_asked_for_and_filled(check, base, new):
    base.answer = new.answer = lambda *_: (401, {})
    auth = {"type": "bearer", "bearer": [{"key": "token", "value": "{{token}}"}]}
    collection = [json.dumps({"info": {}, "auth": auth, "item": [{"request": "{{baseUrl}}/me"}]})]
    result = check(collection)
    assert result.exit_code == 3
    assert "give authorization with --fill" in result.output
    for flags in (["--fill", "Authorization=Bearer 1a2b3c4d"], ["-H", "Authorization: Bearer 1a2b3c4d"]):
        assert "were dropped" not in check(collection, *flags).output
        assert new.last.headers.get_all("Authorization") == ["Bearer 1a2b3c4d"]
    assert check(collection, "--fill", "authorization=").exit_code == 0
    assert "Authorization" not in new.last.headers


def test_two_runs_cannot_share_a_folder(check):
    with emptied_folder(Path("out"), "urls.txt"):
        assert "another `neo check` is writing" in check(ITEMS).output


@pytest.mark.parametrize(("flags", "path", "status"), [([], "/", 503), (["--ready-path", "/ready"], "/ready", 404)])
def test_nothing_is_replayed_until_the_builds_are_up(check, new, flags, path, status):
    same = new.answer
    new.answer = lambda *asked: same(*asked) if new.seen["GET", path] > 1 else (status, {})
    result = check(ITEMS, *flags)
    assert result.exit_code == 0
    assert f"Waiting for {new.url} (--new): GET {path} is answered with {status}" in result.output


def test_a_build_that_never_comes_up_is_an_error(check, base, new):
    new.url = f"http://127.0.0.1:{free_port()}"
    result = check(ITEMS, "--wait", "0.1s")
    assert (result.exit_code, written(), base.seen["GET", ITEMS[0]]) == (2, set(), 0)
    assert "(--new) is not up after 0.1 s: the connection was refused" in result.output


def test_a_build_that_stays_unavailable_is_an_issue(check, new):
    new.answer = lambda *_: (503, {})
    assert check(ITEMS, "--wait", "0.1s").exit_code == 1


def test_a_request_to_the_agent_is_left_out_without_blaming_a_rule(check, new):
    result = check(["/.neo/agent", "/about"])
    assert ("a request to Neo's own agent" in result.output, "[mirror]" in result.output) == (True, False)
    assert ("GET", "/.neo/agent") not in new.seen


def counting_views(build):
    """The list shows how often the items were seen."""
    return lambda path, _: (
        200,
        {"views": f"{sum(build.seen['GET', item] for item in ITEMS)} views"} if path == "/" else {},
    )


def test_a_count_that_its_own_control_has_doubled_is_explained(check, base, new, a_build):
    def outcome(control):
        for build in (base, new, own):
            build.seen.clear()
        code = check([*ITEMS, *["/"] * 8], "--control", control.url, "--concurrency", "1").exit_code
        return code, "N got each request twice" in Path("out/summary.md").read_text()

    own = a_build()
    for build in (base, new, own):
        build.answer = counting_views(build)
    assert outcome(base) == (1, True)
    assert outcome(own) == (0, False)

    new.answer = lambda path, _: (200, {"views": "none"} if path == "/" else {})
    assert outcome(base) == (1, False)
