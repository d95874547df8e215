from datetime import timedelta

import pytest

from neo.loss import Loss
from neo.storage import open_store, write_losses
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
