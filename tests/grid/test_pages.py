from datetime import UTC, datetime, timedelta

from bs4 import BeautifulSoup

from neo.grid.sessions.history import ALL, History
from tests.grid.stage import browser, host


def test_ping_and_status_need_no_password(router):
    router.open()
    router.ask(browserName="lynx")
    ping = router.call("GET", "/ping").json
    assert (ping["numRequests"], ping["numSessions"], ping["state"]) == (2, 1, "memory")
    assert router.call("GET", "/wd/hub/status").value["ready"] is True


def test_quota_stats_and_host_describe_the_users_own(router, hub):
    session_id = router.open()
    described = {"Name": "127.0.0.1", "Port": hub.port, "Count": 100, "Scheme": "http"}
    (chrome,) = router.call("GET", "/quota", user="ann").json
    assert chrome["Versions"] == [
        {"Number": "120.0", "Platform": "", "Regions": [{"Name": "r1", "Hosts": [described]}]}
    ]
    assert router.call("GET", "/stats", user="ann").json == {"chrome": {"120.0": 1}}
    assert [router.call("GET", path, user="bob").json for path in ("/quota", "/stats")] == [[], {}]
    assert router.call("GET", f"/host/{session_id}", user="ann").json == described
    assert router.call("GET", f"/host/{'0' * 32}", user="ann").status == 404


def test_metrics_count_sessions_attempts_and_commands(router, hub):
    router.title(router.open())
    hub.refuse()
    router.ask()
    for name in (
        'neo_grid_sessions{browser="chrome",user="ann",version="120.0"}',
        f'neo_grid_hub_sessions{{hub="127.0.0.1:{hub.port}"}}',
        f'neo_grid_attempts_total{{hub="127.0.0.1:{hub.port}",outcome="refused"}}',
        'neo_grid_session_requests_total{outcome="created"}',
        'neo_grid_session_requests_total{outcome="failed"}',
        "neo_grid_commands_total",
    ):
        assert router.metric(name) == 1, name


def test_other_addresses_and_methods_get_w3c_errors(router):
    assert router.call("GET", "/wd/hub/sessions").value["error"] == "unknown command"
    assert router.call("GET", "/wd/hub/session").value["error"] == "unknown method"


def test_the_page_shows_use_by_user_browser_and_hub_as_text(stage, hub):
    stage.give(browser(host(hub, count=2), name="&lt;b&gt;"))
    stage.give("<", user="bob")
    router = stage.router()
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


def test_history_keeps_each_minutes_peak_for_a_day():
    history, start = History(), datetime(2026, 1, 5, tzinfo=UTC)
    for second, count in ((0, 1), (20, 5), (40, 2), (60, 3)):
        history.note(start + timedelta(seconds=second), {("user", "ann", "chrome", "1"): count})
    assert [use[ALL] for _, use in history.minutes] == [5, 3]
    history.note(start + timedelta(days=1), {})
    assert [use[ALL] for _, use in history.minutes] == [3, 0]


def test_a_hub_whose_count_is_only_a_weight_is_not_shown_as_full(stage, hub):
    stage.give(browser(host(hub, count=1)))
    router = stage.router()
    router.open()
    router.open()
    assert b">above its count<" in router.call("GET", "/", user="ann").body
