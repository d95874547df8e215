import base64
import json

import pytest
from aiohttp import web

from tests.grid.stage import PASSWORD, browser, host
from tests.support.processes import free_port, wait_until


def new_session(router, body, **options):
    return router.call("POST", "/wd/hub/session", body, "ann", **options)


def test_a_session_id_is_the_hubs_id_and_the_hubs_own(router, hub):
    assert router.open() == hub.id + next(iter(hub.sessions))


def test_the_hub_is_asked_for_the_quotas_version(router, hub):
    router.open()
    router.open(browserVersion="120")
    assert [asked["capabilities"]["alwaysMatch"]["browserVersion"] for asked in hub.asked] == ["120.0", "120.0"]


def test_first_match_goes_through_the_alternatives_in_order(stage):
    firefox, chrome = stage.hub(), stage.hub()
    stage.give(browser(host(chrome)), browser(host(firefox), name="firefox", version="99"))
    router = stage.router()
    alternatives = [{"browserName": name} for name in ("safari", "firefox", "chrome")]
    body = {"capabilities": {"alwaysMatch": {"acceptInsecureCerts": True}, "firstMatch": alternatives}}

    assert new_session(router, body).value["sessionId"].startswith(firefox.id)
    assert firefox.asked[0]["capabilities"] == {
        "alwaysMatch": {"acceptInsecureCerts": True, "browserVersion": "99"},
        "firstMatch": [{"browserName": "firefox"}],
    }
    firefox.refuse()
    assert new_session(router, body).value["sessionId"].startswith(chrome.id)


def test_a_null_capability_is_absent_so_the_hub_gets_no_name_twice(router, hub):
    always = {"browserName": "chrome", "browserVersion": "120"}
    new_session(router, {"capabilities": {"alwaysMatch": always, "firstMatch": [dict.fromkeys(always)]}})
    assert hub.asked[0]["capabilities"] == {"alwaysMatch": always | {"browserVersion": "120.0"}, "firstMatch": [{}]}


def test_a_client_that_speaks_both_dialects_may_name_the_version_in_the_old_one(stage):
    old, new = stage.hub(), stage.hub()
    stage.give(browser(host(new)), browser(host(old), version="99.1"))
    body = {
        "desiredCapabilities": {"browserName": "chrome", "version": "99", "platform": "ANY"},
        "capabilities": {"firstMatch": [{"browserName": "chrome"}]},
    }
    assert new_session(stage.router(), body).value["sessionId"].startswith(old.id)
    assert old.asked[0]["desiredCapabilities"]["version"] == "99.1"


@pytest.mark.parametrize(
    "answer",
    [
        lambda id: web.json_response({"sessionId": id, "status": 0, "value": {"browserName": "chrome"}}),
        lambda id: web.Response(status=303, headers={"Location": f"http://10.0.0.9/wd/hub/session/{id}"}),
    ],
    ids=["reply", "redirect"],
)
def test_json_wire_sessions_work(router, hub, answer):
    hub.answer = answer
    reply = new_session(router, {"desiredCapabilities": {"browserName": "chrome", "version": ""}}).json
    (own_id,) = hub.sessions
    assert (reply["sessionId"], reply["status"]) == (hub.id + own_id, 0)

    command = b'{"sessionId":"%s","n":1e400}' % reply["sessionId"].encode()
    assert router.call("POST", f"/wd/hub/session/{reply['sessionId']}/echo", command).body == command
    assert hub.seen[-1].body == b'{"sessionId":"%s","n":1e400}' % own_id.encode()


def test_a_json_wire_failure_is_no_session_even_with_http_200(router, hub):
    hub.answer = lambda id: web.json_response({"sessionId": id, "status": 33, "value": {"message": "no display"}})
    reply = new_session(router, {"desiredCapabilities": {"browserName": "chrome"}})
    assert (reply.status, reply.json["status"]) == (500, 33)
    assert "no display" in reply.value["message"]


@pytest.mark.parametrize("text", ["<html>", "[]", '{"value": {"sessionId": "../x"}}', '{"value": {"sessionId": 7}}'])
def test_a_reply_without_a_usable_id_is_a_failed_attempt(router, hub, text):
    hub.answer = lambda _: web.Response(text=text)
    assert "no usable session id" in router.ask().value["message"]
    assert router.running() == 0


def test_after_a_failure_comes_another_region_then_every_hub_then_an_error_that_lists_them(stage):
    hubs, dead_port = [stage.hub() for _ in range(5)], free_port()
    for hub in hubs:
        hub.refuse(f"busy {hub.port}")
    stage.give(browser("".join(map(host, hubs[:3])), "".join(map(host, hubs[3:])), host(dead_port)))
    router = stage.router()
    for _ in range(10):
        reply = router.ask()
        assert (reply.status, list(reply.json), reply.value["error"]) == (500, ["value"], "session not created")
        tried = reply.value["message"].splitlines()[1:]
        assert {line.split()[4] for line in tried[:3]} == {"r1:", "r2:", "r3:"}
        assert sorted(line.partition(": ")[2] for line in tried) == [
            *sorted(f"busy {hub.port}" for hub in hubs),
            "connection refused",
        ]
    assert router.running() == 0


def test_a_hung_hub_is_passed_over_and_its_late_session_closed(stage):
    hung, sound = stage.hub(), stage.hub()
    hung.open.clear()
    stage.give(browser(host(hung, count=10**9), host(sound, count=5)))
    router = stage.router(hub_timeout=1)
    assert router.open().startswith(sound.id)
    assert router.open().startswith(sound.id)
    assert len(hung.asked) == 1

    hung.open.set()
    wait_until(lambda: hung.seen[-1].method == "DELETE" and not hung.sessions)


def test_the_session_of_a_client_that_left_is_closed(router, hub):
    hub.open.clear()
    connection = router.begin_asking()
    wait_until(lambda: hub.asked)
    connection.close()
    router.state()  # By its answer, the router has seen the close.
    hub.open.set()
    wait_until(lambda: hub.seen[-1].method == "DELETE" and not hub.sessions and router.running() == 0)


def test_a_browser_outside_the_quota_is_refused_with_what_there_is(router, hub):
    assert router.ask(browserVersion="7").value["message"] == (
        "No session for chrome 7: the quota of ann has only chrome 120.0."
    )
    assert "bob.xml is missing from the quota folder" in router.ask("bob").value["message"]
    assert not hub.seen


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b"[" * 100_000,
        {},
        {"capabilities": 1},
        {"capabilities": {"alwaysMatch": []}},
        {"capabilities": {"firstMatch": [1]}},
        {"capabilities": {"firstMatch": [{}] * 101}},
        {"capabilities": {"alwaysMatch": {"browserName": "chrome"}, "firstMatch": [{"browserName": "chrome"}]}},
    ],
    ids=lambda body: str(body)[:40],
)
def test_a_malformed_request_is_an_invalid_argument(router, hub, body):
    reply = new_session(router, body)
    assert (reply.status, reply.value["error"], hub.seen) == (400, "invalid argument", [])


@pytest.mark.parametrize(
    "login",
    [
        {},
        {"user": "ann", "password": "wrong"},
        {"user": "eve"},
        {"headers": {"Authorization": "Basic é!"}},
        {"headers": {"Authorization": "Basic"}},
    ],
)
def test_without_the_right_password_nothing_is_served(router, hub, login):
    body = {"capabilities": {"alwaysMatch": {"browserName": "chrome"}}}
    replies = [router.call("POST", "/wd/hub/session", body, **login)]
    replies += [router.call("GET", path, **login) for path in ("/", "/quota", "/stats", "/host/x", f"/video/{hub.id}x")]
    assert {(reply.status, reply.headers["WWW-Authenticate"][:5]) for reply in replies} == {(401, "Basic")}
    assert not hub.seen


def test_another_sites_page_cannot_start_a_session(router, hub):
    body = {"capabilities": {"alwaysMatch": {"browserName": "chrome"}}}
    assert new_session(router, body, headers={"Sec-Fetch-Site": "cross-site"}).status == 403
    assert not hub.seen


def test_a_hub_gets_its_own_login_and_never_the_clients(stage):
    plain, guarded = stage.hub(), stage.hub()
    stage.give(browser(host(plain)), browser(host(guarded, attributes='username="u" password="hub-word"'), name="edge"))
    router = stage.router()
    for name in ("chrome", "edge"):
        session_id = router.open(browserName=name, **{"se:remoteUrl": f"http://ann:{PASSWORD}@router/wd/hub"})
        router.call("GET", f"/wd/hub/session/{session_id}/title", user="ann", headers={"Origin": "http://router"})

    assert PASSWORD not in repr(plain.seen + guarded.seen)
    assert [{"Authorization", "Origin"} & seen.headers.keys() for seen in plain.seen] == [set(), set()]
    assert {seen.headers["Host"] for seen in plain.seen} == {f"127.0.0.1:{plain.port}"}
    assert {seen.headers["Authorization"] for seen in guarded.seen} == {
        f"Basic {base64.b64encode(b'u:hub-word').decode()}"
    }
    for path in ("/", "/quota", f"/host/{session_id}", "/metrics"):
        assert b"hub-word" not in router.call("GET", path, user="ann").body


def test_sockets_lead_through_the_address_that_the_client_used(router):
    body = json.dumps({"capabilities": {"firstMatch": [{"browserName": "chrome"}]}})
    value = new_session(router, body, headers={"Host": "grid.test", "X-Forwarded-Proto": "https"}).value
    assert value["capabilities"]["webSocketUrl"] == f"wss://grid.test/session/{value['sessionId']}/se/bidi"


def test_a_drained_browser_is_named_as_such(stage):
    stage.give(browser(host(stage.hub(), count=0)))
    assert "has only chrome 120.0 (drained: each `count` is 0)" in stage.router().ask().value["message"]
