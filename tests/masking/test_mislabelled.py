"""A wrong or unusual content type or charset must leave no secret readable."""

import pytest

from tests.masking.support import FORM, HTML, JSON, TEXT, XML, body, mask, shorten_tokens, url, with_request
from tests.support.records import a_response

TYPES = [TEXT, HTML, XML, JSON, FORM, "text/csv", "text/javascript", "application/octet-stream"]


@pytest.mark.parametrize("content_type", TYPES)
@pytest.mark.parametrize(
    "text",
    [
        "password=a,Qwertz&x=1",
        "x=1&password=a#Qwertz",
        "x=1&address[country]=Qwertz",
        '{"name":"Qwertz","email":""}',
        ')]}\',\n{"pin":"Qwertz"}',
        '<html><input name="pin" value="Qwertz">',
    ],
)
def test_a_value_is_masked_under_any_content_type(text, content_type):
    assert "Qwertz" not in body(text, content_type)


@pytest.mark.parametrize(
    ("content_type", "text", "rules"),
    [
        (TEXT, '<section><field name="pin">Qwertz</field></section>', ""),
        (TEXT, "<title><password>Qwertz<b>", ""),
        (TEXT, "[null] address: ['Qwertz']", ""),
        ("text/csv", "<b>,pin\n1,Qwertz", ""),
        ("application/geojson", ' {a:1,"note":"Qwertz"}', 'paths = ["$.note"]'),
        ("text/html charset=utf-8", "Hi <i>Qwertz</i>", 'selectors = ["i"]'),
    ],
)
def test_a_body_that_may_be_in_two_formats_is_masked_as_both(content_type, text, rules):
    assert "Qwertz" not in body(text, content_type, rules)


@pytest.mark.parametrize(
    ("content_type", "text", "expected"),
    [(TEXT, "price=1&a=2", "price=1&a=<value>"), (HTML, '{"price":1,"a":"x"}', '{"price":1,"a":"<value>"}')],
)
def test_strict_mode_keeps_the_allowed_fields_of_a_mislabelled_body(content_type, text, expected):
    assert body(text, content_type, 'strict = true\nallow = ["price"]') == expected


def test_an_exemption_counts_only_if_it_holds_in_every_possible_format():
    text = '<section><support_email>a@b.co</support_email><p name="support_email">c@d.co</p>'
    assert body(text, TEXT, 'exempt = ["support_email"]') == text.replace("c@d.co", "<email>")


def test_a_name_is_masked_where_a_body_with_no_charset_repeats_it():
    response = a_response("Hi Muñoz".encode("cp1252"), content_type=TEXT)
    assert shorten_tokens(mask(with_request("/?surname=Mu%C3%B1oz", response=response)).response.body) == "Hi <name>"


def test_what_only_looks_like_a_host_is_masked_in_strict_mode():
    assert "Qwertz" not in url("http://al:Qwertz#1@shop.test/", "strict = true")
