import pytest

from neo.visual.revert import revert_finding
from tests.visual.site import pages_of


@pytest.mark.parametrize(
    ("base", "new", "path"),
    [
        ("<p class=a>one <b>x</b></p>", "<p class=a>two <b>y</b></p>", "p.a"),
        ("<p class=a>one</p>", "<p class=a><b>x</b>two</p>", "p.a"),
        ("<p class=a>one</p>" * 30, "<p class=a>two</p>" * 30, "p.a"),
        ("<p class=a>one</p>", "<p class=a></p>", "p.a"),
        ("<input id=q value=a>", "<input id=q>", "input#q@value"),
        ("<input id=q>", "<input id=q disabled>", "input#q@disabled"),
        ("<ul><li>a</li><li>c</li></ul>", "<ul><li>a</li><li>b</li>\n<li>bb</li><li>c</li></ul>", "body li"),
        ("<p>a</p><aside>" + "<i>gone</i>" * 500 + "</aside>", "<p>a</p>", "body aside"),
        ("<p>a</p><p>b</p>", "<section><p>a</p><p>b</p></section>", "body section"),
        ("<ul><li>a</li><li>b</li></ul>", "<ul><li>b</li><li>a</li></ul>", "body ul"),
        ("<style>p { color: red }</style>", "<style>p { color: blue }</style>", "body style"),
    ],
    ids=lambda text: text[:30],
)
def test_one_finding_is_reverted_and_the_others_stay(base, new, path):
    pages, difference = pages_of(f"<h1>Old</h1><div>{base}</div>", f"<h1>New</h1><div>{new}</div>", path)
    reverted = revert_finding(pages, "shop", difference.fingerprint("shop"))
    assert reverted.is_complete
    assert ("<h1>Old" if reverted.side == "BASE" else "<h1>New") in reverted.edited
    other = pages.new if reverted.side == "BASE" else pages.base
    left = {each.path for each in pages.differences(reverted.edited, other)}
    assert "body h1" in left
    assert path not in left
