from datetime import timedelta

import pytest

from neo.batch.summary.tables import LIMITS
from neo.loss import Loss
from neo.record import Request
from neo.storage import open_store, write_losses
from tests.batch.call_trees import price, shop, tree_records
from tests.batch.stores import blind_spots_of, compared, equal_pairs, sides, upload
from tests.support.records import START, a_record, a_response, an_id


@pytest.mark.parametrize(
    ("groups", "rules", "reason"),
    [
        ([], "", "No pairs"),
        (equal_pairs(3), "criteria.min_pairs = 4", "min_pairs is 4"),
        ([*equal_pairs(9), sides(9, "x")], "", "1 of 10 requests"),
        (
            [*equal_pairs(9), [a_record("BASE", an_id(9), error="left", failure="client_left"), *sides(9, None, "x")]],
            "",
            "1 of 10",
        ),
        ([sides(0, a_response(status=500), a_response(status=500))], "", "failed on both"),
        ([sides(at, *[a_response(status=401)] * 2) for at in range(20)], "", "20 of 20 pairs with an error"),
        (equal_pairs(3, build="7"), "", "same build"),
        ([*equal_pairs(3), sides(5, "x", pool="search")], "criteria.max_missing_percent = 100", "pool search has 0"),
    ],
)
def test_thin_evidence_is_inconclusive(tmp_path, groups, rules, reason):
    delta = compared(upload(tmp_path, *groups), rules)
    assert (delta.verdict, reason in " ".join(delta.reasons)) == ("inconclusive", True)


def test_exactly_five_percent_missing_still_passes(tmp_path):
    delta = compared(upload(tmp_path, *equal_pairs(19), sides(19, "x")))
    assert (delta.verdict, delta.totals.unpaired, blind_spots_of(delta, "unpaired")[0].where) == ("pass", 1, ["GET /"])


@pytest.mark.parametrize(
    ("loss", "verdict", "lost"),
    [({}, "inconclusive", 5), ({"by_choice": True}, "pass", 0), ({"side": "CONTROL"}, "pass", 5)],
)
def test_a_loss_is_always_shown_and_weakens_the_verdict_unless_chosen(tmp_path, loss, verdict, lost):
    upload(tmp_path, *equal_pairs(10))
    write_losses(open_store(tmp_path), [Loss(minute=START, pool="shop", host="web", cause="a_cause", count=5, **loss)])
    delta = compared(tmp_path)
    assert (delta.verdict, delta.totals.lost, blind_spots_of(delta, "dropped")[0].count) == (verdict, lost, 5)


def test_the_cause_of_a_loss_is_said_in_words(tmp_path):
    write_losses(open_store(tmp_path), [Loss(minute=START, pool="shop", host="web", cause="breaker_open", count=5)])
    assert "N+1 kept failing" in blind_spots_of(compared(upload(tmp_path, *equal_pairs(1))), "dropped")[0].cause


def test_a_young_record_without_a_partner_is_pending(tmp_path):
    delta = compared(upload(tmp_path, *equal_pairs(2), sides(2, "x")), now=START + timedelta(minutes=2))
    assert (delta.verdict, delta.totals.pending, delta.totals.unpaired) == ("pass", 1, 0)


def lose(folder, count, pool="shop", sides=("BASE", "NEW"), minute=START):
    losses = [Loss(minute=minute, pool=pool, host="web", cause="spool_full", count=count, side=side) for side in sides]
    write_losses(open_store(folder), losses)


def no_pair(number):
    return sides(number, "x", path="/export")


def client_left(number):
    left = a_record("BASE", an_id(number), "/export", error="left", failure="client_left")
    return [left, *sides(number, None, "x", path="/export")]


@pytest.mark.parametrize(("request_of", "minutes"), [(no_pair, 60), (no_pair, 2), (client_left, 60)])
def test_a_route_with_five_requests_and_none_compared_is_inconclusive(tmp_path, request_of, minutes):
    now = START + timedelta(minutes=minutes)
    upload(tmp_path, *equal_pairs(200), *map(request_of, range(200, 204)))
    assert compared(tmp_path, now=now).verdict == "pass"
    delta = compared(upload(tmp_path, request_of(204)), now=now)
    assert delta.reasons == ["In the pool shop, no request was compared on GET /export (5 requests)."]
    assert delta.verdict == "inconclusive"
    delta = compared(upload(tmp_path, *equal_pairs(4, 205, path="/export")), now=now)
    assert delta.reasons == ["In the pool shop, most requests were not compared on GET /export (5 of 9)."]
    assert compared(upload(tmp_path, *equal_pairs(1, 209, path="/export")), now=now).verdict == "pass"


CONDITIONAL = Request(method="GET", url="http://shop.test/static/a", headers=[("If-None-Match", '"1"')])


@pytest.mark.parametrize(
    ("statuses", "fields", "verdict"),
    [
        ((200, 304, 200), {"request": CONDITIONAL}, "inconclusive"),
        ((200, 304), {"request": CONDITIONAL}, "inconclusive"),
        ((200, 304, 304), {"request": CONDITIONAL}, "pass"),
        ((304, 200), {"request": CONDITIONAL}, "pass"),
        ((200, 404), {"path": "/static/app.3f9a1c2e.js"}, "pass"),
        ((200, 500, 500), {"path": "/static/a"}, "inconclusive"),
    ],
)
def test_one_compared_pair_clears_a_route_only_if_its_gaps_are_harmless(tmp_path, statuses, fields, verdict):
    gaps = (sides(number, *(a_response("x", status) for status in statuses), **fields) for number in range(200, 208))
    upload(tmp_path, *equal_pairs(200), *gaps, *equal_pairs(1, 208, path="/static/a"))
    delta = compared(tmp_path, 'routes.declared = ["/static/*"]')
    assert (delta.verdict, delta.totals.uncompared, blind_spots_of(delta, "uncompared")[0].count) == (verdict, 8, 8)


def test_a_flaky_status_is_uncompared_and_still_passes(tmp_path):
    replies = ([a_response("x", 503 if number % 10 == side else 200) for side in range(3)] for number in range(100))
    delta = compared(upload(tmp_path, *(sides(number, *each) for number, each in enumerate(replies))))
    assert (delta.verdict, delta.totals.uncompared, delta.routes[0].uncompared) == ("pass", 20, 20)


def test_a_route_whose_pairs_all_fail_in_neo_is_inconclusive(tmp_path, monkeypatch):
    monkeypatch.setattr("neo.batch.merge_segments.MAX_RECORDS_PER_ID", 2)
    upload(tmp_path, *equal_pairs(200), *(sides(number, "x", "x", "x", path="/export") for number in range(200, 205)))
    assert compared(tmp_path).reasons == ["In the pool shop, no request was compared on GET /export (5 requests)."]


def test_an_untested_route_does_not_hide_among_the_rarest(tmp_path, monkeypatch):
    monkeypatch.setattr("neo.batch.summary.route_table.MAX_ROUTES", 1)
    upload(tmp_path, *equal_pairs(200), *equal_pairs(9, 300, path="/rare"), *map(no_pair, range(200, 205)))
    assert "GET /export" in compared(tmp_path).reasons[0]


def test_an_untested_route_does_not_hide_among_those_that_a_summary_has_no_room_for(tmp_path, monkeypatch):
    monkeypatch.setitem(LIMITS, "routes", 1)
    upload(tmp_path, *equal_pairs(200), *map(no_pair, range(200, 205)))
    assert compared(tmp_path).reasons == ["In the pool shop, no request was compared on GET /export (5 requests)."]


@pytest.mark.parametrize("minutes", [-3, 0, 3])
def test_a_pool_that_lost_all_its_records_is_inconclusive_beside_a_healthy_one(tmp_path, minutes):
    lose(upload(tmp_path, *equal_pairs(200)), 3, "search", minute=START + timedelta(minutes=minutes))
    delta = compared(tmp_path)
    assert (delta.verdict, delta.reasons) == (
        "inconclusive",
        ["The pool search has 0 compared pairs, and lost 6 records."],
    )


@pytest.mark.parametrize(
    ("pairs", "pending", "verdict"), [(5, 500, "inconclusive"), (1, 4, "inconclusive"), (200, 8, "pass")]
)
def test_many_pending_requests_are_missing_evidence(tmp_path, pairs, pending, verdict):
    upload(tmp_path, *equal_pairs(pairs), *(sides(pairs + number, "x") for number in range(pending)))
    delta = compared(tmp_path, now=START + timedelta(minutes=2))
    assert (delta.verdict, f"{pending} are pending" in delta.reasons[0]) == (verdict, verdict != "pass")


@pytest.mark.parametrize(("dropped", "verdict"), [(1, "pass"), (30, "inconclusive")])
def test_one_lost_record_does_not_excuse_many_missing_calls(tmp_path, dropped, verdict):
    for number in range(60):
        new = shop() if number < dropped else shop(price(1))
        upload(tmp_path, tree_records("BASE", shop(price(1)), number), tree_records("NEW", new, number))
    lose(tmp_path, 1, "pricing", ["NEW"])
    assert compared(tmp_path).verdict == verdict


def test_an_undecided_finding_is_the_only_reason_that_it_gives(tmp_path):
    groups = [sides(number, {"a": 100}, {"a": 107}, {"a": 100 + (number == 0)}) for number in range(6)]
    [reason] = compared(upload(tmp_path, *groups)).reasons
    assert "is undecided" in reason


@pytest.mark.parametrize(
    ("fields", "is_replay"), [({"role": "entry"}, True), ({"role": "entry", "target": "next"}, False), ({}, False)]
)
def test_a_replay_is_told_from_live_and_imported_traffic(tmp_path, fields, is_replay):
    assert compared(upload(tmp_path, *equal_pairs(2, **fields))).is_replay == is_replay
