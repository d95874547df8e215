import pytest

from neo.comparators import compare
from neo.masking import Masker, MaskKey
from neo.rules import Rules, parse_rules
from neo.visual.isolation import isolate
from neo.visual.pages import find_pages
from tests.visual.site import SECRET, masked_pair


def pages_of(base, new, path, rules=None, secret=None):
    rules, records = rules or Rules(), masked_pair(base, new)
    difference = next(each for each in compare(*records).differences if each.path == path)
    masker = Masker(rules.mask, MaskKey.from_secret(secret))
    return find_pages(records, "shop", difference.fingerprint("shop"), masker, rules.compare), difference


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


@pytest.mark.parametrize(
    ("base", "new", "path"),
    [
        ("<p class=a>one <b>x</b></p>", "<p class=a>two <b>y</b></p>", "p.a"),
        ("<p class=a>one</p>", "<p class=a><b>x</b>two</p>", "p.a"),
        ("<p class=a>one</p>" * 30, "<p class=a>two</p>" * 30, "p.a"),
        ("<p class=a>one</p>", "<p class=a></p>", "p.a"),
        ("<input id=q value=a>", "<input id=q>", "input#q@value"),
        ("<input id=q>", "<input id=q disabled size=3>", "input#q@disabled,size"),
        ("<ul><li>a</li><li>c</li></ul>", "<ul><li>a</li><li>b</li>\n<li>bb</li><li>c</li></ul>", "body li"),
        ("<p>a</p><aside>" + "<i>gone</i>" * 500 + "</aside>", "<p>a</p>", "body aside"),
        ("<p>a</p><p>b</p>", "<section><p>a</p><p>b</p></section>", "body section"),
        ("<ul><li>a</li><li>b</li></ul>", "<ul><li>b</li><li>a</li></ul>", "body ul"),
        ("<style>p { color: red }</style>", "<style>p { color: blue }</style>", "body style"),
    ],
    ids=lambda text: text[:30],
)
def test_one_finding_is_set_apart_from_the_others(base, new, path):
    pages, difference = pages_of(f"<h1>Old</h1><div>{base}</div>", f"<h1>New</h1><div>{new}</div>", path)
    isolated = isolate(pages, "shop", difference.fingerprint("shop"))
    assert isolated.is_complete
    assert ("<h1>Old" if isolated.side == "BASE" else "<h1>New") in isolated.edited
    other = pages.new if isolated.side == "BASE" else pages.base
    left = {each.path for each in pages.differences(isolated.edited, other)}
    assert "body h1" in left
    assert path not in left
