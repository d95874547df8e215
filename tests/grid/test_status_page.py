from bs4 import BeautifulSoup

from tests.grid.harness import browser, host


def test_the_page_shows_use_by_user_browser_and_hub_as_text(harness, hub):
    harness.write_quota(browser(host(hub, count=2), name="&lt;b&gt;"))
    harness.write_quota("<", user="bob")
    router = harness.router()
    first, _ = router.open(browserName="<b>"), router.open(browserName="<b>")
    router.call("GET", "/", user="ann")
    router.quit(first)

    page = BeautifulSoup(router.call("GET", "/", user="ann").body, "lxml")
    assert [row.get_text(" ", strip=True) for row in page.select(".card.scroll tbody tr")] == [
        "ann 1 2",
        "<b> 120.0 1 2",
        f"127.0.0.1:{hub.port} r1 2 1 2",
    ]
    assert len(page.select("figure.chart")) == 3
    assert "bob.xml, line 2" in page.select_one(".verdict").text
    assert router.call("GET", f"/{page.link['href']}").headers.get_content_type() == "text/css"


def test_a_hub_whose_count_is_only_a_weight_is_not_shown_as_full(harness, hub):
    harness.write_quota(browser(host(hub, count=1)))
    router = harness.router()
    router.open()
    router.open()
    assert b">above its count<" in router.call("GET", "/", user="ann").body
