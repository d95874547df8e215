"""An application of no framework needs no code under gunicorn and uvicorn."""

import json
import socket
import uuid

import pytest

from tests.support.entry import Entry, Server, gunicorn, serving, uvicorn

COMMANDS = {
    "gunicorn": (gunicorn("echo:wsgi", "--workers=2", "--threads=2", "--preload"), {"SCRIPT_NAME": "/shop"}),
    "uvicorn": (uvicorn("echo:asgi", "--workers=2", "--root-path=/front"), {}),
    "gunicorn's ASGI worker": (gunicorn("echo:asgi", "--worker-class=asgi"), {}),
}


@pytest.fixture(scope="module", params=COMMANDS)
def builds(request):
    command, variables = COMMANDS[request.param]
    with serving(Server("record", command, **variables), Server("sandbox", command, **variables)) as servers:
        yield servers


def test_both_builds_see_the_same_request_and_no_capture_header(entry, builds):
    headers = {"X-Forwarded-Proto": "https", "X-Forwarded-For": "203.0.113.9", "Content-Type": "a/b", "X-Name": "Zoë"}
    response, capture, reply = entry.mirror(*builds, "/shop/caf%C3%A9%2F?q=%20&q", "PUT", headers, b"\xff" * 200_000)
    assert json.loads(reply["body"]) == json.loads(response.body)
    assert b"https" in response.body
    assert b"capture" not in response.body.lower()
    assert (response.status, reply["status"], capture["lost"], reply["uncompared"]) == (201, 201, None, None)
    assert [value for _, value in reply["headers"]] == response.headers.get_all("Set-Cookie") == ["a=1", "b=2"]


def test_the_reply_to_head_has_no_body(entry, builds):
    assert entry.mirror(*builds, "/shop/", "HEAD").reply["body"] == b""


def test_an_exception_gives_the_servers_own_page_on_both_builds(entry, builds):
    response, capture, reply = entry.mirror(*builds, "/shop/raise")
    assert (reply["status"], reply["body"], capture["lost"]) == (500, response.body, None)


def test_a_connection_that_the_fence_refuses_leaves_the_pair_uncompared(entry, builds):
    with socket.create_server(("127.0.0.1", 0)) as service:
        reply = entry.mirror(*builds, f"/shop/?connect={service.getsockname()[1]}").reply
        service.accept()[0].close()
        service.setblocking(False)
        with pytest.raises(BlockingIOError):
            service.accept()
    assert reply["uncompared"]["cause"] == "fenced"
    assert "seccomp" in json.loads(builds[1].request("/.neo/agent").body)["fence"]


def test_a_sandbox_serves_no_plain_request(builds):
    assert {builds[1].request("/shop/", method).status for method in ("GET", "POST")} == {403}


def test_a_build_that_records_runs_no_envelope(builds):
    response = builds[0].request("/.neo/sandbox/1", "POST", body=b"x" * 1_000_000)
    assert (response.status, response.headers["RequestMirrorAgent"]) == (409, "record")


def test_each_agent_says_what_it_is_but_n_only_to_the_entry(entry, builds):
    base, new = builds
    assert base.request("/.neo/agent").status == 201
    for agent, response in [
        ("record", base.request("/.neo/agent", headers=entry.sign())),
        ("sandbox", new.request("/.neo/agent")),
    ]:
        assert json.loads(response.body).items() >= {"agent": agent, "key": entry.keys.name, "refused": {}}.items()


def test_a_header_is_good_once_among_all_workers(entry, builds):
    header = entry.sign(uuid.uuid4().hex)
    assert [builds[0].request("/.neo/agent", headers=header).status for _ in range(20)] == [200] + [201] * 19


def test_a_sandbox_says_why_it_cannot_open_an_envelope(entry, builds):
    recorded = entry.record(builds[0], "/shop/")
    with Entry("another secret") as stranger:
        cases = [
            (recorded.id, stranger.envelope(recorded), "key"),
            ("another-id", entry.envelope(recorded), "key"),
            (recorded.id, b"", "malformed"),
            (recorded.id, entry.envelope(recorded._replace(request={})), "malformed"),
        ]
    for request_id, body, error in cases:
        response = builds[1].request(f"/.neo/sandbox/{request_id}", "POST", body=body)
        assert (response.status, response.headers["RequestMirrorAgent"]) == (400, f"sandbox; error={error}")
