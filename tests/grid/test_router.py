def test_ping_and_status_need_no_password(router):
    router.open()
    router.request_session(browserName="lynx")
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
    router.request_session()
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
