"""Filters, sampling and the limits on copies, without a socket."""

import random

import pytest

from neo.capture.filters import why_not_copied, with_copy_rules
from neo.capture.sampling import Breaker, after_one_copy, is_sampled
from neo.errors import NeoError
from neo.http.heads import RequestHead
from neo.rules import parse_rules


def rules(text=""):
    return parse_rules(f"[mirror]\n{text}", "neo.toml").mirror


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
    assert why_not_copied(head, rules(text)) == expected


def test_a_header_that_is_set_keeps_its_place_and_loses_its_repeats():
    shaping = rules('host = "target"\nset_headers = { x-a = 1, X-New = true }\ndrop_headers = "COOKIE"')
    headers = [(b"host", b"shop"), (b"X-A", b"0"), (b"Cookie", b"a"), (b"X-A", b"0"), (b"Z", b"z")]
    expected = [(b"host", b"new:81"), (b"X-A", b"1"), (b"Z", b"z"), (b"X-New", b"true")]
    assert with_copy_rules(headers, shaping, "new:81") == expected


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


@pytest.mark.parametrize(("percentage", "least", "most"), [(0, 0, 0), (0.01, 70, 130), (2.5, 24_500, 25_500)])
def test_sampling_is_accurate(percentage, least, most):
    random.seed(1)
    plain = rules()
    assert least <= sum(is_sampled([], percentage, plain) for _ in range(1_000_000)) <= most


@pytest.mark.parametrize(
    ("sticky", "name", "shape"), [("cookie:sid", b"Cookie", b"t=%d; sid=%d"), ("Header: X-User", b"x-user", b"%.0a%d")]
)
def test_a_visitor_stays_in_as_the_percentage_rises(sticky, name, shape):
    sticking = rules(f'sticky = "{sticky}"')

    def visitors(percentage):
        return {n for n in range(5000) if is_sampled([(name, shape % (percentage, n))], percentage, sticking)}

    assert 430 < len(visitors(10)) < 570
    assert visitors(10) < visitors(11)


@pytest.mark.parametrize(("per_second", "expected"), [(0.5, 5), (20, 219)])
def test_the_rate_cap_lets_its_rate_through_after_one_second_of_burst(per_second, expected):
    due, sent = 0.0, 0
    for millisecond in range(10_000):
        if (after := after_one_copy(due, 100 + millisecond / 1000, per_second)) is not None:
            due, sent = after, sent + 1
    assert sent == expected


def test_the_breaker_opens_on_a_run_of_failures_only():
    breaker = Breaker()
    for failed in [True] * 19 + [False] + [True] * 19:
        breaker.note_copy(100)
        breaker.note_outcome(failed=failed)
    assert breaker.allows(100)
    breaker.note_outcome(failed=True)
    assert (breaker.allows(101), breaker.allows(102)) == (False, True)
