import pytest

from neo.rules import parse_rules
from tests.visual.site import SECRET, pages_of


def test_rules_that_are_newer_than_the_store_apply():
    rules = parse_rules('[mask]\nselectors = [".motto"]', "neo.toml")
    pages, _ = pages_of("<p class=motto>Carpe diem<h1>A", "<p class=motto>Carpe diem<h1>B", "body h1", rules)
    assert "Carpe" not in pages.base + pages.new


@pytest.mark.parametrize("secret", [None, SECRET])
@pytest.mark.parametrize(
    "escaped",
    [
        '<input name="x" value="Lovelace99">',
        "<p>Lovelace99</p>",
        "<textarea>Lovelace99</textarea>",
        '<img alt="Lovelace99">',
        '<style>p::after { content: "Lovelace99" }</style>',
    ],
)
def test_a_value_that_the_other_side_masked_is_not_shown(escaped, secret):
    masked = '<input name="password" value="Lovelace99">'
    for base, new in ((masked, escaped), (escaped, masked)):
        pages, _ = pages_of(f"<h1>Stays</h1><h2>a</h2>{base}", f"<h1>Stays</h1><h2></h2>{new}", "body h2", None, secret)
        assert "Lovelace99" not in pages.base + pages.new
        assert "Stays" in pages.base
        assert "Stays" in pages.new


def test_new_words_stay_where_both_sides_are_masked_alike():
    pages, _ = pages_of("<p>ann@shop.test<h1>Old", "<p>bob@shop.test<h1>New", "body h1")
    assert ("New" in pages.new, pages.may_leak) == (True, False)
