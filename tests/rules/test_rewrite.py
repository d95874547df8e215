import pytest

from neo.capture.filters import copy_breaks_signature, rewritten_path
from neo.errors import NeoError
from neo.http.heads import RequestHead
from tests.capture.fakes import rules

V2 = 'rewrite = { prefix = "/api/v1/", to = "/api/v2" }'
QUERY = 'rewrite = { set_query = { engine = "a b&c", dry = true }, drop_query = "utm" }'


@pytest.mark.parametrize(
    ("text", "path", "expected"),
    [
        (V2, b"/api/v1/a%2Fb/\xff?x=%7e&&y", b"/api/v2/a%2Fb/\xff?x=%7e&&y"),
        (V2, b"/api/v1", b"/api/v2"),
        (V2, b"/%61pi/v1/?", b"/api/v2/?"),
        (V2, b"http://shop.test/api/v1/a", b"http://shop.test/api/v2/a"),
        (V2, b"/api/v10", b"/api/v10"),
        (V2, b"/x/api/v1", b"/x/api/v1"),
        ('rewrite = { to = "/né xt" }', b"/", b"/n%C3%A9%20xt/"),
        ('rewrite = { to = "/next" }', b"*", b"*"),
        ('rewrite = { prefix = "/old", to = "/" }', b"/old?a", b"/?a"),
        ('rewrite = [{ prefix = "/a/b", to = "/c" }, { prefix = "/a", to = "/a/b" }]', b"/a/x", b"/a/b/x"),
        (QUERY, b"/a?engine=1&x=%7e&%75tm=1&engine=2", b"/a?engine=a%20b%26c&x=%7e&dry=true"),
        ('rewrite = { drop_query = "utm" }', b"/a?utm=1", b"/a"),
    ],
)
def test_only_what_a_rule_names_is_changed(text, path, expected):
    assert rewritten_path(path, rules(text), "NEW") == expected


def test_a_control_gets_the_url_of_n_unless_the_rule_says_otherwise():
    with_control = rules('rewrite = { to = "/next", control = true }')
    assert rewritten_path(b"/api/v1", rules(V2), "CONTROL") == b"/api/v1"
    assert rewritten_path(b"/a", with_control, "CONTROL") == b"/next/a"
    assert rewritten_path(b"/a", with_control, "BASE") == b"/a"


def test_a_signed_url_is_not_rewritten():
    signed = [(b"Authorization", b"AWS4-HMAC-SHA256 SignedHeaders=host, Signature=a")]
    assert copy_breaks_signature(RequestHead(b"GET", b"/api/v1/a", signed), rules(V2))
    assert not copy_breaks_signature(RequestHead(b"GET", b"/other", signed), rules(V2))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('prefix = "/a"', "changes nothing"),
        ('prefix = "/a/*", to = "/b"', r'prefix is "/a/\*"'),
        ('to = "http://next/b"', "give the start of a path"),
        ('to = "/b\\r\\nX: y"', "give the start of a path"),
        ('drop_query = ""', "is empty"),
    ],
)
def test_a_wrong_rule_says_what_to_give(rule, message):
    with pytest.raises(NeoError, match=message):
        rules(f"rewrite = {{ {rule} }}")
