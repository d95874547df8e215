from datetime import timedelta

import pytest
from PIL import Image

from neo.delta import Window
from neo.errors import NeoError
from neo.masking import Masker, MaskKey
from neo.rules import Rules
from neo.storage import open_store, write_records
from neo.visual import check_options
from neo.visual.assets import Asset, Assets
from neo.visual.document import standalone
from neo.visual.regions import changed_boxes
from tests.support.records import START, a_record, a_response
from tests.visual.site import SECRET, masked_pair, web_server

CSS = ("text/css", b"p { color: red }")


def assets_in(folder, origins=()):
    masker = Masker(Rules().mask, MaskKey.from_secret(SECRET))
    return Assets(open_store(str(folder)), Window(START, START + timedelta(hours=1)), masker, origins)


def test_each_side_gets_its_own_stylesheet_and_else_the_others(tmp_path):
    old, new = (a_response(css, content_type="text/css") for css in ("a{}", "b{}"))
    records = masked_pair(old, new, 1, "/both.css") + masked_pair(a_response(status=304), new, 2, "/new.css")
    write_records(open_store(str(tmp_path)), records)
    assets = assets_in(tmp_path)
    found = [
        assets.get(f"https://shop.test/{name}.css", "style", a_record(), side).content
        for name in ("both", "new")
        for side in ("BASE", "NEW")
    ]
    assert found == [b"a{}", b"b{}", b"b{}", b"b{}"]
    assert assets.get("https://other.test/both.css", "style", a_record(), "NEW") is None


def test_only_named_origins_are_asked_and_only_for_what_the_page_needs(tmp_path):
    with web_server({"/a.css": CSS}) as other:
        files = {"/a.css": CSS, "/moved": "/a.css", "/away": f"{other.url}/a.css", "/page": ("text/html", b"<p>")}
        with web_server(files) as named:
            assets = assets_in(tmp_path, [named.url])

            def get(url, use="style"):
                return assets.get(url, use, a_record(), "NEW")

            assert (
                get(f"{named.url}/a.css") == get(f"{named.url}/moved") == get("http://shop.test/a.css") == Asset(*CSS)
            )
            assert get(f"{named.url}/a.css", "image") is get(f"{named.url}/page") is None
            assert get(f"{named.url}/away") is get(f"{other.url}/a.css") is get(f"file://{__file__}") is None
        assert other.connections == 0


@pytest.mark.parametrize("password", ["/hunter2", "12/hunter2", "12#hunter2", "?hunter2", "a/hunter2"])
def test_a_password_that_would_pass_for_a_port_and_a_path_is_refused_unquoted(password):
    with pytest.raises(NeoError, match="percent-encode") as raised:
        check_options(f"http://ann:{password}@127.0.0.1:4444/wd/hub")
    assert "hunter2" not in str(raised.value)


def test_stylesheets_that_import_each_other_come_to_an_end():
    endless = Asset("text/css", b'@import "a.css";' * 50)
    document = standalone('<link rel="stylesheet" href="a.css">', "http://shop.test/", lambda url, use: endless)
    assert document.missing_styles == {"http://shop.test/a.css"}


def test_a_stylesheet_cannot_close_its_element():
    css = Asset("text/css", b"a > b {} </style><p id=out>")
    html = standalone('<link rel="stylesheet" href="a.css">', "http://shop.test/", lambda url, use: css).html
    assert "<style>a > b {} <\\/style><p id=out></style>" in html


def striped(*stripes):
    image = Image.new("RGB", (100, 200), "white")
    for box, colour in stripes:
        image.paste(colour, box)
    return image


def test_boxes_hold_what_changed_and_not_what_only_moved():
    head, foot = ((0, 0, 50, 10), "red"), ((0, 50, 50, 60), "blue")
    assert changed_boxes(striped(head, foot), striped(head, foot)) == []
    assert changed_boxes(striped(head, ((70, 20, 75, 25), "#fffffe"), foot), striped(head, foot)) == [(70, 20, 75, 25)]
    pushed_down = striped(head, ((0, 50, 50, 80), "green"), ((0, 80, 50, 90), "blue"))
    assert changed_boxes(pushed_down, striped(head, foot)) == [(0, 50, 100, 80)]
