from datetime import timedelta

from neo.delta import Window
from neo.masking import Masker
from neo.rules import Rules
from neo.secret import MaskKey
from neo.storage import open_store, write_records
from neo.visual.assets import Asset, AssetLoader
from tests.support.builds import serving
from tests.support.records import START, a_record, a_response
from tests.support.tls import self_signed
from tests.visual.site import SECRET, masked_pair, web_server

CSS = ("text/css", b"p { color: red }")


def assets_in(folder, origins=()):
    masker = Masker(Rules().mask, MaskKey.from_secret(SECRET))
    return AssetLoader(open_store(str(folder)), Window(START, START + timedelta(hours=1)), masker, origins)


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


def test_an_origin_with_a_private_certificate_needs_its_authority(tmp_path, monkeypatch):
    certificate, tls = self_signed(tmp_path)
    with serving(lambda _: (200, "p{}", {"Content-Type": "text/css"}), tls) as origin:

        def get():
            return assets_in(tmp_path, [origin]).get(f"{origin}/a.css", "style", a_record(), "NEW")

        assert get() is None
        monkeypatch.setenv("MIRROR_CA_FILE", str(certificate))
        assert get() == Asset("text/css", b"p{}")
