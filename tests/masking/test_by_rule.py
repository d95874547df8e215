import pytest

from neo.errors import NeoError
from neo.rules import parse_rules
from tests.masking.support import FORM, HTML, JSON, TEXT, XML, body, header, mask, url, with_request
from tests.support.records import an_id


@pytest.mark.parametrize(
    ("rules", "content_type", "text", "expected"),
    [
        ('keys = ["loyalty_id"]', JSON, '{"userLoyaltyId":[1],"id":2}', '{"userLoyaltyId":["<custom:number>"],"id":2}'),
        ('keys = "LoyaltyID"', FORM, "loyalty-id=1", "loyalty-id=<custom>"),
        ('keys = ["straße"]', XML, "<Straße>x</Straße>", "<Straße><custom></Straße>"),
        ('paths = ["$.rows[*][1]"]', JSON, '{"rows":[[1,"a"],[2,"b"]]}', '{"rows":[[1,"<custom>"],[2,"<custom>"]]}'),
        (
            'paths = ["$..note"]',
            JSON,
            '{"a":{"note":{"b":"x"}},"notes":"y"}',
            '{"a":{"note":{"b":"<custom>"}},"notes":"y"}',
        ),
        ('paths = ["$.a"]', HTML, '<script>{"a":"x","b":"y"}</script>', '<script>{"a":"<custom>","b":"y"}</script>'),
        ('selectors = [".b"]', HTML, "<P class=b> A <i>B</i><P>C", "<P class=b> <custom> <i><custom></i><P>C"),
        ('selectors = ["td:nth-child(2)"]', HTML, "<table><tr><td>1<td>A<tr>", "<table><tr><td>1<td><custom><tr>"),
        ('selectors = ["#q"]', HTML, "<input id=q value=A>", "<input id=q value=<custom>>"),
        ('selectors = ["a@href"]', HTML, '<a href="/A" title="t">x</a>', '<a href="<custom>" title="t">x</a>'),
        ('selectors = [".b"]', HTML, "<template><b class=b>A</b>", "<template><b class=b><custom></b>"),
        ('selectors = ["Buyer"]', XML, "<n:Buyer/>x<n:Buyer>A</n:Buyer>", "<n:Buyer/>x<n:Buyer><custom></n:Buyer>"),
        ('selectors = [".b"]', HTML, "<b class=b>Ada Berg</b>Hi Ada Berg", "<b class=b><custom></b>Hi <custom>"),
        (r"patterns = ['ACC-\d{8}']", TEXT, "a ACC-12345678 ACC%2D12345678", "a <custom> <custom>"),
        (r"patterns = ['Member (\w+)']", TEXT, "Member Ada is", "Member <custom> is"),
        (r"patterns = ['\d{4}']", JSON, r'[12345,"\u00e9 1234"]', r'["<custom:number>","\u00e9 <custom>"]'),
        (r"patterns = ['a.*z']", JSON, '["a","z","q"]', '["<custom>","<custom>","q"]'),
        (
            'exempt = ["support_email"]',
            JSON,
            '{"supportEmail":"a@b.co","email":"x"}',
            '{"supportEmail":"a@b.co","email":"<email>"}',
        ),
        (
            'exempt = ["country"]',
            JSON,
            '{"address":{"country":"NO","x":"y"}}',
            '{"address":{"country":"NO","x":"<address>"}}',
        ),
        ('exempt = ["$.shop"]', JSON, '{"shop":{"tel":"1"},"tel":"2"}', '{"shop":{"tel":"1"},"tel":"<phone>"}'),
        ('exempt = ["css:footer"]', HTML, "c@d.co<footer>a@b.co</footer>", "<email><footer>a@b.co</footer>"),
    ],
)
def test_rules_add_to_what_is_masked_and_exempt_from_it(rules, content_type, text, expected):
    assert body(text, content_type, rules) == expected


def test_an_exemption_names_its_field_whole():
    assert body('{"national_id":"1"}', JSON, 'exempt = ["id"]') == '{"national_id":"<nationalid>"}'


def test_a_cookie_can_be_exempt():
    assert header("Cookie", "lang=en; a=b", 'exempt = ["lang"]') == "lang=en; a=<cookie>"


STRICT = 'strict = true\nallow = ["price", "$.meta", "css:h1", "X-Version", "note"]'


@pytest.mark.parametrize(
    ("content_type", "text", "expected"),
    [
        (
            JSON,
            '{"price":[1],"a":"x","meta":{"b":2},"c":true}',
            '{"price":[1],"a":"<value>","meta":{"b":2},"c":"<value:boolean>"}',
        ),
        (JSON, '{"note":"to a@b.co","pin":"1"}', '{"note":"to <email>","pin":"<password>"}'),
        (JSON, '{"a": Ada', "<value>"),
        (
            HTML,
            '<h1>Lamp</h1><p class="a" title="b">c<!--d-->',
            '<h1>Lamp</h1><p class="a" title="<value>"><value><!--<value>-->',
        ),
        (HTML, "<script>hi('Ada')</script>", "<script><value></script>"),
        (XML, "<a><price>1</price><b>2</b></a>", "<a><price>1</price><b><value></b></a>"),
        (FORM, "price=1&a=2&Ada", "price=1&a=<value>&<value>"),
        ("text/csv", "price,Ada\n1,2,3", "price,<value>\n1,<value>,<value>"),
        (TEXT, "a b\nc", "<value>\n<value>"),
    ],
)
def test_strict_mode_masks_every_value_that_is_not_allowed(content_type, text, expected):
    assert body(text, content_type, STRICT) == expected


def test_strict_mode_masks_the_head_but_for_its_route_and_its_framing():
    assert url("/api/v1/items/7?price=1&q=x", STRICT) == "/api/v1/items/<value>?price=1&q=<value>"
    assert header("User-Agent", "x", STRICT) == "<value>"
    assert header("X-Version", "1", STRICT) == "1"
    assert header("Content-Type", "text/html; charset=utf-8", STRICT) == "text/html; charset=utf-8"


@pytest.mark.parametrize("rules", ["", "strict = true", r"patterns = ['[0-9a-f]{4}', 'BASE']"])
def test_no_rule_masks_the_tag(rules):
    tag = [("RequestMirrorId", an_id()), ("RequestMirrorSide", "BASE"), ("baggage", f"neo={an_id()}.BASE.1a2b")]
    assert mask(with_request(headers=tag), rules).request.headers == tag


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("patterns = ['(?<=a)b']", "not an RE2 pattern"),
        ("patterns = ['a*']", "matches empty text"),
        ("selectors = ['a >> [']", "not a CSS selector"),
        ("paths = ['items.price']", "not a JSONPath"),
        ("keys = ['$.a']", "list it under paths"),
        ("keys = ['*_id']", "not a field's name"),
        ("exempt = ['.footer']", "a selector begins with css:"),
        ("allow = ['price']", "no effect without strict"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(rules, message):
    with pytest.raises(NeoError, match=f"neo.toml: mask: .*{message}"):
        parse_rules(f"[mask]\n{rules}", "neo.toml")
