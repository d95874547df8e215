import pytest

from tests.batch.stores import blind_spots_of, compared, equal_pairs, issues, sides, upload
from tests.support.records import a_response


def replayed(recorded, *statuses):
    replies = [a_response(status=status, headers=[("Location", "/sso/start")]) for status in statuses]
    return [sides(number, *replies, path="/orders", recorded_status=recorded) for number in range(500, 505)]


@pytest.mark.parametrize(
    ("recorded", "status"), [(200, 302), (200, 303), (200, 401), (204, 403), (304, 401), (200, 404)]
)
def test_a_replay_that_both_builds_turn_away_is_no_evidence(tmp_path, recorded, status):
    delta = compared(upload(tmp_path, *equal_pairs(200), *replayed(recorded, status, status)))
    assert (delta.verdict, delta.totals.uncompared) == ("inconclusive", 5)
    assert "GET /orders" in delta.reasons[0]
    assert "the recording had a success" in blind_spots_of(delta, "uncompared")[0].cause


@pytest.mark.parametrize(("recorded", "status"), [(302, 302), (401, 401), (None, 403), (200, 200), (304, 200)])
def test_a_reply_like_the_recorded_one_is_evidence(tmp_path, recorded, status):
    assert compared(upload(tmp_path, *replayed(recorded, status, status))).verdict == "pass"


@pytest.mark.parametrize(("healthy", "failing"), [(200, 5), (9, 1)])
def test_a_route_that_fails_on_both_builds_is_no_evidence(tmp_path, healthy, failing):
    delta = compared(upload(tmp_path, *equal_pairs(healthy), *replayed(None, 500, 500)[:failing]))
    assert (delta.verdict, delta.totals.uncompared, delta.totals.identical) == ("inconclusive", failing, healthy)
    [spot] = blind_spots_of(delta, "uncompared")
    assert ("Both builds failed" in spot.cause, spot.where) == (True, ["GET /orders"])


def test_a_rare_failure_on_both_builds_is_a_blind_spot_of_a_pass(tmp_path):
    delta = compared(upload(tmp_path, *equal_pairs(200, path="/orders"), *replayed(None, 503, 503)))
    assert (delta.verdict, blind_spots_of(delta, "uncompared")[0].count) == ("pass", 5)


def test_two_different_failures_are_an_issue_and_accepting_it_earns_no_pass(tmp_path):
    upload(tmp_path, *equal_pairs(200), *replayed(None, 500, 503))
    assert list(issues(compared(tmp_path))) == ["status"]
    assert compared(tmp_path, 'accept = [{path = "status", reason = "Clearer"}]').verdict == "inconclusive"


def test_two_different_refusals_are_an_issue_and_accepting_it_earns_no_pass(tmp_path):
    upload(tmp_path, *replayed(200, 302, 401))
    assert list(issues(compared(tmp_path))) == ["status"]
    assert compared(tmp_path, 'accept = [{path = "status", reason = "An API"}]').verdict == "inconclusive"


def test_the_recorded_status_counts_when_a_recorder_stored_the_reply(tmp_path):
    refusals = [a_response(status=401)] * 2
    groups = [
        sides(number, *refusals, role="entry", recorded_status=200) + sides(number, *refusals, role="recorder")
        for number in range(5)
    ]
    assert compared(upload(tmp_path, *groups)).totals.uncompared == 5


@pytest.mark.parametrize(
    ("address", "fields", "verdict"),
    [
        ("/login?next=/orders/{}", {}, "inconclusive"),
        ("/orders/{}/", {}, "pass"),
        ("/login", {"recorded_status": 302}, "pass"),
        ("/login", {"target": "next.example"}, "pass"),
    ],
)
def test_a_replay_of_nothing_but_redirects_to_one_address_is_no_evidence(tmp_path, address, fields, verdict):
    replies = [a_response(status=302, headers=[("Location", address.format(number))]) for number in range(20)]
    groups = [sides(number, reply, reply, path=f"/orders/{number}", **fields) for number, reply in enumerate(replies)]
    assert compared(upload(tmp_path, *groups)).verdict == verdict
