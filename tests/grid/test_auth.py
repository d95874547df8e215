import base64

import pytest

from tests.grid.harness import PASSWORD, browser, host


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
    assert not hub.received


def test_another_sites_page_cannot_start_a_session(router, hub):
    body = {"capabilities": {"alwaysMatch": {"browserName": "chrome"}}}
    assert router.new_session(body, headers={"Sec-Fetch-Site": "cross-site"}).status == 403
    assert not hub.received


def test_a_hub_gets_its_own_login_and_never_the_clients(harness):
    plain, guarded = harness.hub(), harness.hub()
    harness.write_quota(
        browser(host(plain)), browser(host(guarded, attributes='username="u" password="hub-word"'), name="edge")
    )
    router = harness.router()
    for name in ("chrome", "edge"):
        session_id = router.open(browserName=name, **{"se:remoteUrl": f"http://ann:{PASSWORD}@router/wd/hub"})
        router.call("GET", f"/wd/hub/session/{session_id}/title", user="ann", headers={"Origin": "http://router"})

    assert PASSWORD not in repr(plain.received + guarded.received)
    assert [{"Authorization", "Origin"} & request.headers.keys() for request in plain.received] == [set(), set()]
    assert {request.headers["Host"] for request in plain.received} == {f"127.0.0.1:{plain.port}"}
    assert {request.headers["Authorization"] for request in guarded.received} == {
        f"Basic {base64.b64encode(b'u:hub-word').decode()}"
    }
    for path in ("/", "/quota", f"/host/{session_id}", "/metrics"):
        assert b"hub-word" not in router.call("GET", path, user="ann").body
