import pytest

from tests.grid.harness import browser, host


def test_the_hub_is_asked_for_the_quotas_version(router, hub):
    router.open()
    router.open(browserVersion="120")
    assert [body["capabilities"]["alwaysMatch"]["browserVersion"] for body in hub.session_requests] == [
        "120.0",
        "120.0",
    ]


def test_first_match_goes_through_the_alternatives_in_order(harness):
    firefox, chrome = harness.hub(), harness.hub()
    harness.write_quota(browser(host(chrome)), browser(host(firefox), name="firefox", version="99"))
    router = harness.router()
    alternatives = [{"browserName": name} for name in ("safari", "firefox", "chrome")]
    body = {"capabilities": {"alwaysMatch": {"acceptInsecureCerts": True}, "firstMatch": alternatives}}

    assert router.new_session(body).value["sessionId"].startswith(firefox.id)
    assert firefox.session_requests[0]["capabilities"] == {
        "alwaysMatch": {"acceptInsecureCerts": True, "browserVersion": "99"},
        "firstMatch": [{"browserName": "firefox"}],
    }
    firefox.refuse()
    assert router.new_session(body).value["sessionId"].startswith(chrome.id)


def test_a_null_capability_is_absent_so_the_hub_gets_no_name_twice(router, hub):
    always = {"browserName": "chrome", "browserVersion": "120"}
    router.new_session({"capabilities": {"alwaysMatch": always, "firstMatch": [dict.fromkeys(always)]}})
    assert hub.session_requests[0]["capabilities"] == {
        "alwaysMatch": always | {"browserVersion": "120.0"},
        "firstMatch": [{}],
    }


def test_a_client_that_speaks_both_dialects_may_name_the_version_in_the_old_one(harness):
    old, new = harness.hub(), harness.hub()
    harness.write_quota(browser(host(new)), browser(host(old), version="99.1"))
    body = {
        "desiredCapabilities": {"browserName": "chrome", "version": "99", "platform": "ANY"},
        "capabilities": {"firstMatch": [{"browserName": "chrome"}]},
    }
    assert harness.router().new_session(body).value["sessionId"].startswith(old.id)
    assert old.session_requests[0]["desiredCapabilities"]["version"] == "99.1"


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
    reply = router.new_session(body)
    assert (reply.status, reply.value["error"], hub.received) == (400, "invalid argument", [])
