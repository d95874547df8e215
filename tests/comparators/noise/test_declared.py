import pytest

from neo.comparators import ParsedRecord, compare
from neo.comparators.noise.declared import UndoRewrite
from neo.errors import NeoError
from neo.rules import parse_rules
from neo.rules.rewrite import Rewrite
from tests.batch.stores import blind_spots_of, compared, sides, upload
from tests.support.records import a_record, a_response

HOSTS = """[compare.same_hosts]
Next.Internal = "shop.example"
"http://10.0.0.7:8080/" = "https://shop.example"
control = "shop.example"
"""


def differs(rules, base, new, path="/", **fields):
    parsed = parse_rules(rules, "neo.toml")
    records = (
        a_record(
            side, path=path, response=a_response(text, content_type="text/plain", headers=[("Link", text)]), **more
        )
        for side, text, more in (("BASE", base, {}), ("NEW", new, fields))
    )
    comparison = compare(*(ParsedRecord(record, (), parsed.mirror.rewrite) for record in records), parsed.compare)
    assert not comparison.uncompared
    return bool(comparison.differences)


@pytest.mark.parametrize(
    ("base", "new"),
    [
        ("see shop.example.", "see NEXT.internal."),
        ("Domain=.shop.example; a", "Domain=.next.internal; a"),
        (r"https:\/\/shop.example\/a", r"https:\/\/next.internal\/a"),
        (r"a\nshop.example", r"a\nnext.internal"),
        ("https://shop.example/a", "http://10.0.0.7:8080/a"),
        ("https%3A%2F%2Fshop.example%2Fa", "http%3A%2F%2F10.0.0.7%3A8080%2Fa"),
        ("https%3a%2f%2fshop.example%2fa", "http%3a%2f%2f10.0.0.7%3a8080%2fa"),
        ("https%253A%252F%252Fshop.example", "http%253A%252F%252F10.0.0.7%253A8080"),
        (r"https:\u002F\u002Fshop.example", r"http:\u002F\u002F10.0.0.7:8080"),
        ("https:&#x2F;&#x2F;shop.example", "http:&#x2F;&#x2F;10.0.0.7:8080"),
        ("//shop.example/a", "//control/a"),
    ],
)
def test_a_declared_host_is_equal_in_each_form(base, new):
    assert not differs(HOSTS, base, new)
    assert differs("", base, new)


@pytest.mark.parametrize(
    ("base", "new"),
    [
        ("https://shop.example/a", "http://next.internal/a"),
        ("https://shop.example/a", "https://next.internal/b"),
        ("//cdn.shop.example", "//cdn.next.internal"),
        ("//my-shop.example", "//my-next.internal"),
        ("//shop.example.org", "//next.internal.org"),
        ("//shop.example:81", "//next.internal:81"),
        ("a shop.example group", "a control group"),
    ],
)
def test_any_other_address_still_differs(base, new):
    assert differs(HOSTS, base, new)


def test_the_control_has_its_own_name_and_the_report_counts_the_pairs(tmp_path):
    links = [{"url": f"https://{host}/a"} for host in ("shop.example", "next.internal", "control")]
    store = upload(tmp_path, sides(1, *links), sides(2, *[{"a": 1}] * 3))
    delta = compared(store, HOSTS)
    assert (delta.verdict, delta.findings, delta.totals.identical) == ("pass", [], 2)
    assert [(spot.count, spot.cause) for spot in blind_spots_of(delta, "mapped")] == [
        (1, "A rule in same_hosts made next.internal equal to shop.example.")
    ]
    # The control's name would otherwise make three values of it, which is noise.
    wrong = upload(tmp_path / "wrong", sides(1, links[0], {"url": "https://next.internal/b"}, links[2]))
    assert compared(wrong, HOSTS).verdict == "issues"


@pytest.mark.parametrize(
    ("hosts", "message"),
    [
        ('"a.test/x" = "b.test"', "give a host with no path"),
        ('"https://a.test" = "b.test"', "a scheme for only one"),
        ('"a.test" = "b.test", "b.test" = "c.test"', "on both sides"),
    ],
)
def test_a_wrong_host_says_what_to_give(hosts, message):
    with pytest.raises(NeoError, match=message):
        parse_rules(f"compare.same_hosts = {{ {hosts} }}", "neo.toml")


@pytest.mark.parametrize(
    ("rule", "base", "new", "expected"),
    [
        ('prefix = "/v1", to = "/v2"', '"/v1/b" http://shop.test/v1', '"/v2/b" http://shop.test/v2', False),
        ('prefix = "/v1", to = "/v2"', r'"\/v1\/b" next=%2Fv1%2Fb', r'"\/v2\/b" next=%2Fv2%2Fb', False),
        ('prefix = "/v1", to = "/v2"', '"/v1/b"', '"/v2/c"', True),
        ('prefix = "/v1", to = "/v2"', '"/docs/v1/b"', '"/docs/v2/b"', True),
        ('prefix = "/v1", to = "/v2"', "http://other.test/v1", "http://other.test/v2", True),
        ('prefix = "/v1", to = "/v2"', '"/v1x"', '"/v2x"', True),
        ('to = "/next"', '"/b" "/"', '"/next/b" "/next/"', False),
        ('prefix = "/v1", to = "/", set_query = { e = 1 }', '"/v1/a?x=1" "/v1/b"', '"/a?x=1&amp;e=1" "/b"', False),
        ('drop_query = "x"', '"/v1/a?x=1" "/v1/a"', '"/v1/a" "/v1/a"', False),
    ],
)
def test_a_reply_may_repeat_the_rewritten_url(rule, base, new, expected):
    rules = f"mirror.rewrite = {{ {rule} }}"
    assert differs(rules, base, new, "/v1/a?x=1", rewritten=True) == expected
    assert differs(rules, base, new, "/v1/a?x=1")


@pytest.mark.parametrize(
    ("on_new", "on_base"),
    [
        ("a=1; Path=/v2; HttpOnly", "a=1; Path=/; HttpOnly"),
        ('<a href="/v2">, <form action="/v2?a=1">', '<a href="/">, <form action="/?a=1">'),
        ('<a href="/v2/a">', '<a href="/a">'),
        ("/v2", "/"),
        ('var prefix = "/v2"', 'var prefix = ""'),
    ],
)
def test_a_bare_prefix_in_a_link_is_the_root(on_new, on_base):
    undo = UndoRewrite(Rewrite(to="/v2"), "/a", "shop.example")
    assert undo.replace(on_new) == undo.replace(on_base) == on_base
