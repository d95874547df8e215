"""These tests use a real Chromium."""

import contextlib
import io
from functools import partial

import pytest
from PIL import Image

from neo.rules import Rules
from neo.visual import add_pictures, browser
from neo.visual.addresses import parse_webdriver_url
from neo.visual.document import make_self_contained
from tests.support.processes import free_port
from tests.support.records import a_response
from tests.visual.site import SECRET, colours, square_png, store_and_compare, web_server

pytestmark = pytest.mark.filterwarnings("ignore:setting remote_server_addr")  # Selenium triggers its own warning.

RED, GREEN, BLUE, MARK = (255, 0, 0), (0, 255, 0), (0, 0, 255), (220, 40, 60)

SHOP = """<!doctype html><title>Shop</title><link rel="stylesheet" href="/shop.css">
<header><h1>Teapot</h1><img src="{cdn}/logo.png"></header>
<p>Price: <span class="price">{price}</span></p>
<p><a class="buy" data-track="{track}" href="/cart">Buy</a></p>
<p class="phone-only">{hint}</p>{note}
<div class="hero"></div><p class="far">{far}</p>
<footer>Served in {took} ms</footer><script>var build = "{build}"</script>"""
STYLES = """@import "more.css"; .phone-only { display: none } .hero { height: 300vh }
@media (max-width: 600px) { .phone-only { display: block } }"""
BEFORE = {"price": "9.50", "track": "a", "hint": "Tap", "note": '<aside class="note">Ships today</aside>'}
AFTER = {"price": "950", "track": "b", "hint": "Swipe", "note": ""}


@pytest.fixture(scope="module")
def shop(tmp_path_factory, webdriver_url):
    folder = tmp_path_factory.mktemp("store")
    styles, more = (a_response(css, content_type="text/css") for css in (STYLES, "h1 { background: #00f }"))
    with web_server({"/logo.png": ("image/png", square_png(GREEN))}) as cdn:
        page = (
            SHOP.format(cdn=cdn.url, far="End", took=3, build="old", **BEFORE),
            SHOP.format(cdn=cdn.url, far="Fin", took=3, build="new", **AFTER),
        )
        plain = store_and_compare(folder, {"/": page, "/shop.css": (styles, styles), "/more.css": (more, more)})
        delta = add_pictures(plain, str(folder), webdriver_url, Rules(), origins=[cdn.url], secret=SECRET)
    assert (delta.verdict, delta.totals) == (plain.verdict, plain.totals)
    return delta


def finding(delta, path):
    return next(each for each in delta.findings if each.path == path)


def visual_causes(delta):
    return [spot.cause for spot in delta.blind_spots if spot.kind == "visual"]


def test_each_finding_on_one_page_is_judged_by_itself(shop):
    assert {each.path: each.visible for each in shop.findings} == {
        "span.price": True,
        "a.buy@data-track": False,
        "p.phone-only": True,
        "aside.note": True,
        "p.far": True,
        "body script": None,
    }
    assert visual_causes(shop) == [
        "Neo could not tell whether a change is visible: "
        "it is in a script or in device-dependent markup, and screenshots show neither."
    ]


def test_pages_are_drawn_at_desktop_and_phone_width(shop):
    desktop, phone = finding(shop, "p.phone-only").examples[0].pictures
    assert [Image.open(io.BytesIO(shop.images[each.new])).width for each in (desktop, phone)] == [1280, 375]
    assert (desktop.changed, MARK in colours(shop.images[phone.changed])) == (None, True)


def test_styles_come_from_the_store_and_images_from_a_named_origin(shop):
    desktop, _ = finding(shop, "span.price").examples[0].pictures
    assert desktop.base != desktop.new
    assert {BLUE, GREEN} <= colours(shop.images[desktop.base]) & colours(shop.images[desktop.new])


def test_a_change_far_down_is_in_its_picture(shop):
    desktop, _ = finding(shop, "p.far").examples[0].pictures
    assert MARK in colours(shop.images[desktop.changed])
    assert BLUE not in colours(shop.images[desktop.new])


def test_the_delta_holds_exactly_the_pictures_that_it_names(shop):
    pictures = [picture for each in shop.findings for picture in each.examples[0].pictures]
    assert {key for each in pictures for key in (each.base, each.new, each.changed) if key} == shop.images.keys()


def test_no_script_runs_and_nothing_is_fetched(webdriver_url, monkeypatch):
    # Other browsers do not get the flag that blocks hosts, so the page must be contained without it.
    monkeypatch.setattr(browser, "chromium_flags", partial(browser.chromium_flags, reachable=["127.0.0.1"]))
    paint = "document.documentElement.style.background = 'red'"
    with web_server({}) as other, contextlib.closing(browser.Browser(parse_webdriver_url(webdriver_url))) as chromium:
        blocked_by_the_browser = f"""<meta http-equiv="refresh" content="0;url={other.url}/refresh">
            <script>{paint}</script><script src="{other.url}/script"></script>
            <link rel=stylesheet href="{other.url}/css">
            <style>@import "{other.url}/import"; p {{ background: url({other.url}/background) }}</style>
            <body onload="{paint}"><p style="background-color: #00f">Text</p>
            <img src="{other.url}/img" onerror="{paint}">
            <video src="{other.url}/video" poster="{other.url}/poster"></video><svg onload="{paint}"></svg>"""
        removed_before = f"""<link rel="preconnect" href="{other.url}"><link rel="prefetch" href="{other.url}/next">
            <iframe src="{other.url}/frame"></iframe><object data="{other.url}/object"></object>
            <div><template shadowrootmode="open"><link rel="preconnect" href="{other.url}"></template></div>
            <form><math><mtext></form><form><mglyph><style></math><link rel="preconnect" href="{other.url}">"""
        document = make_self_contained(blocked_by_the_browser + removed_before, other.url, lambda url, use: None)
        for html in (blocked_by_the_browser, document.html):
            seen = {colour for _, colour in chromium.take_screenshots(html)[0].image.getcolors(1 << 20)}
            assert (BLUE in seen, RED in seen) == (True, False)
        assert other.connections == 0


def test_what_the_pictures_cannot_show_is_not_called_invisible_and_the_page_limit_holds(tmp_path, webdriver_url):
    link = '<link rel="stylesheet" href="/lost.css">'
    pairs = {
        "/class": (f'{link}<p id="a" class="on">A', f'{link}<p id="a" class="off">A'),
        "/image": ('<img id="b" src="/cat.png">', '<img id="b" src="/dog.png">'),
        "/box": [f'<div style="height: 9px; overflow: auto"><br><br><p id="d">{word}' for word in ("up", "down")],
        "/long": [f'<div style="height: 9000px"></div><p id="c">{word}' for word in ("up", "down")],
    }
    plain = store_and_compare(tmp_path, pairs)
    delta = add_pictures(plain, str(tmp_path), webdriver_url, Rules(), secret=SECRET)
    assert [(each.visible, each.examples[0].pictures) for each in delta.findings] == [(None, [])] * 4
    causes = " ".join(visual_causes(delta))
    assert all(word in causes for word in ("stylesheet", "image", "longer than 8,000"))

    (spot,) = add_pictures(plain, str(tmp_path), webdriver_url, Rules(), max_pages=0).blind_spots[-1:]
    assert (spot.cause, spot.count) == ("The limit of 0 pages was reached; --visual-pages raises it.", 4)


def test_a_browser_that_dies_costs_one_finding(tmp_path, webdriver_url, monkeypatch):
    take_screenshots, killed = browser.Browser._take_screenshots, []

    def quit_once(self, driver, html):
        if not killed:
            killed.append(driver.execute("quit"))
        return take_screenshots(self, driver, html)

    monkeypatch.setattr(browser.Browser, "_take_screenshots", quit_once)
    plain = store_and_compare(tmp_path, {"/": ("<p id=a>one<p id=b>two", "<p id=a>uno<p id=b>dos")})
    delta = add_pictures(plain, str(tmp_path), webdriver_url, Rules(), secret=SECRET)
    assert [each.visible for each in delta.findings] == [None, True]
    assert [cause.partition(": ")[0] for cause in visual_causes(delta)] == [f"The browser at {webdriver_url} failed"]


@pytest.mark.parametrize("listening", [False, True])
def test_a_missing_browser_is_a_blind_spot_that_shows_no_password(tmp_path, listening, caplog):
    plain = store_and_compare(tmp_path, {"/": ("<p id=a>one<p id=b>two", "<p id=a>uno<p id=b>dos")})
    with web_server({}) as no_driver:
        port = no_driver.server_port if listening else free_port()
        delta = add_pictures(plain, str(tmp_path), f"http://ann:sesame@127.0.0.1:{port}/wd/hub", Rules())
    assert (delta.verdict, delta.findings, delta.images) == (plain.verdict, plain.findings, {})
    (spot,) = [spot for spot in delta.blind_spots if spot.kind == "visual"]
    assert spot.count == 2
    assert spot.cause.startswith(f"The browser at http://127.0.0.1:{port}/wd/hub could not be started")
    assert "sesame" not in spot.cause + caplog.text
