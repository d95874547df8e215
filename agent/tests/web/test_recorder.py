"""On N the agent is harmless."""

import json
import socket
import sys
import uuid

import pytest

from tests.support.entry import APPS, Entry, Server, serving, wait_until

FLASK = [sys.executable, str(APPS / "on_flask.py")]


@pytest.fixture(scope="module")
def builds():
    with serving(Server("record", FLASK, KEY="a"), Server("sandbox", FLASK, KEY="a")) as servers:
        yield servers


def counter(entry, base, name):
    return json.loads(base.request("/.neo/agent", headers=entry.sign()).body)["counters"].get(name, 0)


def test_a_mounted_application_is_captured_once(entry, builds):
    recorded = entry.record(builds[0], "/inner/sign-in")
    reply = entry.replay(builds[1], recorded)
    assert reply["body"] == recorded.response.body
    assert json.loads(reply["body"])["headers"] == ["Accept-Encoding", "Host"]
    assert dict(reply["headers"])["Set-Cookie"] == recorded.response.headers["Set-Cookie"]
    entry.record(builds[0], "/captured")  # Captures are sent in order.
    assert entry.captures[recorded.id].empty()


def test_another_secret_key_of_a_mounted_application_is_named(entry, builds):
    recorded = entry.record(builds[0], "/inner/sign-in")
    recorded.capture["keys"]["Flask's secret_key"].remove(entry.keys.digest(b"a"))
    assert entry.replay(builds[1], recorded)["uncompared"]["cause"] == "other_keys"


def test_only_a_fresh_header_that_is_signed_for_this_method_starts_a_capture(entry, builds):
    with Entry("another secret") as stranger:
        headers = [{}, {"RequestMirror": uuid.uuid4().hex}, stranger.sign(), entry.sign(method="POST")]
    headers += [entry.sign(seconds=-5), {"RequestMirrorCapture": "é é é é"}, {"RequestMirrorCapture": "1 2"}]
    assert json.loads(entry.record(builds[0], "/captured").response.body) == [True, True]
    assert [json.loads(builds[0].request("/captured", headers=each).body) for each in headers] == [[False, False]] * 7
    assert [counter(entry, builds[0], name) for name in ("header_unsigned", "header_expired")] == [4, 1]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("hook", "agent_error"),
        ("later", "agent_error"),
        ("type", "agent_error"),
        ("size", "too_large"),
        ("declared-size", "too_large"),
    ],
)
def test_a_fault_costs_the_capture_and_not_the_request(entry, builds, fault, cause):
    _, _, response, capture = entry.record(builds[0], f"/fault/{fault}")
    assert (response.body, capture["lost"]["cause"], capture["calls"]) == (b"served", cause, [])
    wait_until(lambda: counter(entry, builds[0], cause), "the count")
    assert "ada@" not in str(capture) + builds[0].log
    assert entry.record(builds[0], "/captured").capture["lost"] is None


def test_a_reply_past_the_limit_leaves_the_pair_uncompared(entry, builds):
    response, _, reply = entry.mirror(*builds, "/large")
    assert (len(response.body), reply["uncompared"]["cause"]) == (9 << 20, "too_large")


def test_an_absent_entry_is_counted_and_said(entry, builds):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        assert builds[0].request("/captured", headers=entry.sign(address=address)).status == 200
        builds[0].wait_for(r"The entry at \S+ did not take a capture")
        assert counter(entry, builds[0], "undelivered") >= 1
