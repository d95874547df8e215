"""Against a real Feathers 5 server, over both transports."""

import json
from collections import Counter

import pytest

from neo.load.client.feathers import Call
from tests.load.feathers_server import ACCOUNTS, Feathers
from tests.load.running import load
from tests.support.processes import processes, wait_until
from tests.support.programs import ROOT

EXAMPLES = ROOT / "examples" / "load"

EVERY_METHOD = """
    @scenario
    def tour(client):
        comments, echo = client.service("comments"), client.service("/echo/")
        heard = []
        comments.on("patched", heard.append)
        text = f"é {client.number}"
        with comments.expect("created", lambda comment: comment["text"] == text) as event:
            made = comments.create({"text": text, "tag": text})
        assert event.data == made
        assert comments.get(made["id"]) == made
        assert comments.update(made["id"], {"text": "b", "tag": text})["text"] == "b"
        with comments.expect("patched", lambda comment: comment["id"] == made["id"]):
            assert [each["text"] for each in comments.patch(None, {"text": "c"}, {"tag": text})] == ["c"]
        assert comments.find({"tag": {"$in": [text, "other"]}})[0]["id"] == made["id"]
        assert made["id"] in [each["id"] for each in heard]
        comments.remove(made["id"])
        assert comments.get(made["id"], allow=404, name="gone")["name"] == "NotFound"
        query = {"a": {"$in": ["x y", "&"]}, "$or": [{"b": "1"}, {"c": "2"}]}
        assert echo.find(query) == query
        assert echo.get("a/b?c")["id"] in ("a/b?c", "a%2Fb%3Fc"), "Feathers on Koa leaves an id encoded"
        assert echo.create({}) == {}
        assert echo.call("shout", {"a": [1]}, {"b": "2"}) == {"data": {"a": [1]}, "query": {"b": "2"}}
        assert echo.call("shout", name="no data") == {"data": {}, "query": {}}
        try:
            client.service("trouble").get("error")
        except Failure as failure:
            assert failure.status == 400
        client.get("/api/items/1", name="plain HTTP")
"""


@pytest.fixture(scope="module")
def feathers():
    with processes() as start:
        yield Feathers(start, "api", "/ws/", env={"PING_MS": 200})


@pytest.fixture
def flags(feathers, tmp_path):
    (tmp_path / "users.json").write_text(json.dumps(ACCOUNTS))
    return f"--new {feathers.url} --api-prefix /api --socket-path /ws --users users.json"


@pytest.mark.parametrize("transport", ["rest", "socketio"])
def test_one_scenario_uses_every_method_and_event_on_either_transport(feathers, flags, tmp_path, transport):
    before = Counter(feathers.counts())
    # Each client makes one tour, which must end within the run on a busy machine too.
    one_tour = "--clients 10 --think 1m --steady 4"
    run = load(tmp_path, EVERY_METHOD, f"{flags} --transport {transport} {one_tour} --jwt-ratio 0.7")

    assert run.code == 0, run.stdout
    assert run.causes == {("trouble.get", "BadRequest (400)")}, run.stdout
    methods = [f"comments.{method}" for method in ("find", "get", "create", "update", "patch", "remove")]
    for name in ("connect", "authenticate", *methods, "echo.shout", "comments created", "gone", "plain HTTP"):
        assert (run.operations[name]["count"], run.operations[name]["failures"]) == (10, 0), name
    assert run.operations["trouble.get"]["failures"] == 10
    assert (run.result["clients"]["by_token"], run.result["clients"]["by_password"]) == (7, 3)
    logins = Counter(feathers.counts()) - before
    assert logins["local"] == 3 + len(ACCOUNTS), "three clients, and one login before the run for each account"
    assert logins["jwt"] == 7 + (10 if transport == "rest" else 0), "over REST, events need a socket besides"
    assert not any(secret in run.all_output for secret in ("shop.test", "correct horse", "eyJ"))
    wait_until(lambda: feathers.counts()["sockets"] == 0, "every client to have disconnected")


def test_timeouts_and_dropped_sockets_are_failures_and_dropped_clients_are_replaced(flags, tmp_path):
    source = """
        @scenario
        def trouble(client):
            if client.number < 3 and not client.data:
                kind = client.data["kind"] = ["hang", "drop", "drop-later"][client.number]
                client.service("trouble").get(kind, name=kind)
                client.think(1)
    """
    run = load(tmp_path, source, f"{flags} --transport socketio --clients 3 --steady 3 --timeout 2 --think 0.2")

    assert run.causes == {("hang", "timeout"), ("drop", "connection dropped"), ("connection", "connection dropped")}
    assert run.operations["drop"]["max_ms"] < 2000 <= run.operations["hang"]["max_ms"] + 50
    assert run.result["total"]["failures"] == 3
    assert run.result["clients"] | {"started": 5, "with_errors": 3, "peak": 3} == run.result["clients"]


def test_wrong_passwords_fail_to_authenticate_and_the_run_proves_nothing(flags, tmp_path):
    (tmp_path / "users.json").write_text(json.dumps([{"email": "user1@shop.test", "password": "wrong horse"}]))
    run = load(tmp_path, EVERY_METHOD, f"{flags} --transport socketio")

    assert (run.code, run.result["verdict"]) == (3, "inconclusive")
    assert run.causes == {("authenticate (password)", "NotAuthenticated (401)")}
    assert run.operations["authenticate"]["failures"] == run.operations["authenticate"]["count"] > 0
    assert "got no token before the run (NotAuthenticated (401))" in run.stdout
    assert "wrong horse" not in run.all_output


def test_the_example_runs_as_it_stands(flags, tmp_path):
    run = load(
        tmp_path,
        None,
        f"{EXAMPLES} {flags} --users {EXAMPLES}/users.csv --clients 20 --steady 1 --think 0 --fail-if errors>0",
    )

    assert run.code == 0, run.stdout
    assert set(run.result["scenarios"]) == {"browse", "comment"}


@pytest.mark.parametrize(
    "call",
    [
        Call("comments", "remove", query={"id": {"$in": []}}),
        Call("comments", "patch", data={}, query={"tag": "a", "$or": []}),
        Call("comments", "remove", id=""),
    ],
)
def test_a_write_that_rest_would_widen_to_every_record_is_refused(call):
    with pytest.raises(ValueError, match="over REST"):
        call.as_request("")
