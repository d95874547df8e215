from neo.visual.assets import Asset
from neo.visual.document import make_self_contained


def test_stylesheets_that_import_each_other_come_to_an_end():
    endless = Asset("text/css", b'@import "a.css";' * 50)
    document = make_self_contained(
        '<link rel="stylesheet" href="a.css">', "http://shop.test/", lambda url, use: endless
    )
    assert document.missing_styles == {"http://shop.test/a.css"}


def test_a_stylesheet_cannot_close_its_element():
    css = Asset("text/css", b"a > b {} </style><p id=out>")
    html = make_self_contained('<link rel="stylesheet" href="a.css">', "http://shop.test/", lambda url, use: css).html
    assert "<style>a > b {} <\\/style><p id=out></style>" in html
