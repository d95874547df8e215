import pytest

from neo.capture.filters import copy_skip_reason, with_copy_rules
from neo.errors import NeoError
from neo.http.heads import RequestHead
from tests.capture.fakes import rules

ITEMS = 'include = [{ path = "/itm/*", method = "get" }, { query = { view = "full", page = 1 } }]'
BOTS = 'exclude = [{ header = { User-Agent = "*bot*" } }, { path = ["/admin/*", "*.png"] }]'


@pytest.mark.parametrize(
    ("text", "path", "headers", "expected"),
    [
        (ITEMS, "/itm/1/a?x=1", {}, None),
        (ITEMS, "http://shop.example/itm/1", {}, None),
        (ITEMS, "/itm", {}, "filter"),
        (ITEMS, "/?view=f%75ll&page=2&page=1", {}, None),
        (ITEMS, "/?view=full", {}, "filter"),
        (BOTS, "/", {"user-agent": "AhrefsBot/7"}, "filter"),
        (BOTS, "/", {}, None),
        ('include = { header = { X-Beta = "*" } }', "/", {}, "filter"),
        (BOTS, "/%61dmin/x", {}, "filter"),
        (BOTS, "//a/../admin/x", {}, "filter"),
        (BOTS, "/a.png?v=1", {}, "filter"),
        (BOTS, "/administrator", {}, None),
        ("", "/reset?Token=1", {}, "one_time_credential"),
        ("", "/?SAMLart=1", {}, "one_time_credential"),
        ("", "/?code=1&state=2", {}, "one_time_credential"),
        ("", "/?code=1&page_token=2", {}, None),
        ("", "/user/LogOut", {}, "one_time_credential"),
        ('include = [{ path = "/*" }]', "/logout", {}, "one_time_credential"),
        ('include = [{ path = "/logout" }]', "/logout", {}, None),
        ('include = [{ path = "/logout" }]', "/logout?otp=1", {}, "one_time_credential"),
        ('include = [{ query = { token = "*" } }]', "/?token=1", {}, None),
        ('include = [{ header = { Upgrade = "*" } }]', "/", {"Upgrade": "websocket"}, "upgrade"),
        ("", "/", {"Accept": "text/event-stream"}, "event_stream"),
    ],
)
def test_which_requests_are_copied(text, path, headers, expected):
    head = RequestHead(b"GET", path.encode(), [(name.encode(), value.encode()) for name, value in headers.items()])
    assert copy_skip_reason(head, rules(text)) == expected


def test_a_header_that_is_set_keeps_its_place_and_loses_its_repeats():
    shaping = rules('host = "target"\nset_headers = { x-a = 1, X-New = true }\ndrop_headers = "COOKIE"')
    headers = [(b"host", b"shop"), (b"X-A", b"0"), (b"Cookie", b"a"), (b"X-A", b"0"), (b"Z", b"z")]
    expected = [(b"host", b"new:81"), (b"X-A", b"1"), (b"Z", b"z"), (b"X-New", b"true")]
    assert with_copy_rules(RequestHead(b"GET", b"/", headers), shaping, "new:81") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("include = [{}]", "no condition"),
        ('include = [{ path = "itm/*" }]', "can never match"),
        ('sticky = "session"', "cookie:NAME"),
        ('timeout = "soon"', "give a duration"),
        ("max_per_second = 0", "above 0"),
        ("capture_limit_mb = nan", "at most 16"),
        ('set_headers = { A = "b\\r\\nC: d" }', "line break"),
        ('drop_headers = ["content-length"]', "where the body ends"),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused(text, message):
    with pytest.raises(NeoError, match=message):
        rules(text)


@pytest.mark.parametrize(
    ("name", "sent", "copied"),
    [
        (b"Origin", b"https://Shop.example", b"https://new:81"),
        (b"referer", b"https://shop.example/a?from=shop.example", b"https://new:81/a?from=shop.example"),
        (b"Origin", b"https://shop.example.other.test", b"https://shop.example.other.test"),
        (b"Origin", b"null", b"null"),
        (b"X-From", b"https://shop.example", b"https://shop.example"),
    ],
)
def test_the_origin_of_a_copy_follows_its_host(name, sent, copied):
    head = RequestHead(b"POST", b"/", [(b"Host", b"shop.example"), (name, sent)])
    assert with_copy_rules(head, rules('host = "target"'), "new:81") == [(b"Host", b"new:81"), (name, copied)]


def test_an_origin_that_is_signed_or_set_does_not_follow_the_host():
    signature = (b"Signature-Input", b'sig=("origin")')
    sent = [(b"Host", b"shop"), signature, (b"Origin", b"http://shop"), (b"Referer", b"http://shop/")]
    shaping = rules('host = "next"\nset_headers = { Referer = "http://shop/x" }')
    expected = [(b"Host", b"next"), signature, (b"Origin", b"http://shop"), (b"Referer", b"http://shop/x")]
    assert with_copy_rules(RequestHead(b"POST", b"/", sent), shaping, "new:81") == expected
