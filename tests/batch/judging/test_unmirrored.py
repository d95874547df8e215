from datetime import timedelta

import pytest

from neo.delta import MethodShare
from neo.loss import Loss, RequestCount
from neo.storage import open_store, write_losses, write_request_counts
from tests.batch.stores import compared, equal_pairs, upload
from tests.support.records import START


def count_requests(folder, pool="shop", **outcomes):
    counts = [
        RequestCount(minute=START, pool=pool, method="GET", outcome=outcome, count=count)
        for outcome, count in outcomes.items()
    ]
    write_request_counts(open_store(folder), counts, "web")


def test_the_sampled_requests_stand_for_the_unsampled_ones(tmp_path):
    count_requests(upload(tmp_path, *equal_pairs(8)), picked=8, excluded=2, unsampled=990)
    assert compared(tmp_path).methods == [
        MethodShare(pool="shop", method="GET", requests=1000, unmirrored=200, picked=8)
    ]


@pytest.mark.parametrize(
    ("pool", "picked", "minutes", "verdict", "lost"),
    [
        ("shop", 20, 60, "pass", 0),
        ("shop", 300, 2, "pass", 0),
        ("shop", 300, 60, "inconclusive", 280),
        ("search", 5, 60, "inconclusive", 5),
    ],
)
def test_picked_requests_that_left_no_trace_count_as_lost(tmp_path, pool, picked, minutes, verdict, lost):
    count_requests(upload(tmp_path, *equal_pairs(20)), pool, picked=picked)
    delta = compared(tmp_path, now=START + timedelta(minutes=minutes))
    assert (delta.verdict, delta.totals.lost) == (verdict, lost)


def test_the_rate_cap_explains_picked_requests_without_a_record(tmp_path):
    count_requests(upload(tmp_path, *equal_pairs(20)), picked=300)
    capped = Loss(minute=START, pool="shop", host="web", cause="rate_cap", count=280, by_choice=True)
    write_losses(open_store(tmp_path), [capped])
    assert compared(tmp_path).verdict == "pass"


@pytest.mark.parametrize(
    ("cause", "words"), [("rate_cap", "by a limit that you set"), ("one_time_credential", "on purpose: a logout")]
)
def test_only_a_limit_that_the_user_set_is_called_so(tmp_path, cause, words):
    loss = Loss(minute=START, pool="shop", host="web", cause=cause, count=1, by_choice=True)
    write_losses(open_store(upload(tmp_path, *equal_pairs(20))), [loss])
    assert words in compared(tmp_path).blind_spots[0].cause
