import pytest

from tests.masking.support import HTML, JSON, TEXT, body

SCRIPT = "text/javascript"
CASES = {
    "plain string": (JSON, '{"password": "x"}', '{"password": "<password>"}'),
    "nested values": (JSON, '{"address": {"a": ["x"]}}', '{"address": {"a": ["<address>"]}}'),
    "payment object": (JSON, '{"card": {"number": 1}}', '{"card": {"number": "<card:number>"}}'),
    "name object": (JSON, '{"name": {"first": "x"}}', '{"name": {"first": "<name>"}}'),
    "listed pair": (SCRIPT, 'setItem("token", "x1")', 'setItem("token", "<token>")'),
    "PostgreSQL pair": (TEXT, "Key (surname)=(x)", "Key (surname)=(<name>)"),
    "query-only parameter": (TEXT, "/?code=a1b2c3d4e5f6", "/?code=<token>"),
    "query value": (TEXT, "/?password=x,y&a=1", "/?password=<password>&a=1"),
    "attribute value": (HTML, '<p data-pin="x y">', '<p data-pin="<password>">'),
    "script value": (SCRIPT, "var pin = 1234", 'var pin = "<password:number>"'),
    "word value": (TEXT, "failed for pin=x, sorry", "failed for pin=<password>, sorry"),
    "rest of a line": (TEXT, "Last name: van Berg\nOK", "Last name: <name>\nOK"),
    "phrase in a sentence": (TEXT, "sent to address: 1 Main St today", "sent to address: <address> today"),
}


@pytest.mark.parametrize(("content_type", "text", "expected"), CASES.values(), ids=CASES)
def test_each_case_masks_its_value_and_no_more(content_type, text, expected):
    assert body(text, content_type) == expected


@pytest.mark.parametrize(
    ("content_type", "text"),
    [
        (TEXT, "if password==x"),
        (TEXT, "pin= x"),
        (TEXT, "scope token:read"),
        (TEXT, "Invalid token: expired"),
        (TEXT, "Password:\nnext line"),
        (TEXT, "/?code=NO"),
        (SCRIPT, "f({pin: other, otp: 0})"),
        (SCRIPT, "a?'password':'text'"),
    ],
)
def test_what_only_looks_like_a_value_stays(content_type, text):
    assert body(text, content_type) == text
