import random
from collections import Counter
from datetime import timedelta

import pytest

from neo.batch import WindowChoice
from neo.delta import write_delta
from neo.errors import NeoError
from neo.loss import Loss
from neo.storage import open_store, write_losses
from tests.batch.stores import blind_spots_of, compared, issues, sides, upload
from tests.support.processes import neo
from tests.support.records import START


def minutes(count):
    return START + timedelta(minutes=count)


@pytest.fixture
def store(tmp_path):
    (tmp_path / "store").mkdir()
    return tmp_path / "store"


@pytest.fixture
def hourly(store, tmp_path):
    def run(minute, choice=None):
        delta = compared(store, choice=choice or WindowChoice(after=tmp_path / "delta.json"), now=minutes(minute))
        write_delta(delta, tmp_path / "delta.json")
        return delta

    return run


@pytest.mark.parametrize(
    ("choice", "pairs"),
    [
        (WindowChoice(), 6),
        (WindowChoice(last=58.5 * 60), 3),
        (WindowChoice(since=minutes(0.5), until=minutes(2)), 3),
        (WindowChoice(since=minutes(2.5)), 1),
        (WindowChoice(until=minutes(0.5)), 1),
        (WindowChoice(since=START.replace(year=1), until=START.replace(year=9999, month=12, day=31)), 6),
    ],
)
def test_a_window_includes_its_start_and_not_its_end(store, choice, pairs):
    upload(store, *(sides(0, "x", "x", at=minutes(half / 2)) for half in range(6)))
    assert compared(store, choice=choice).totals.pairs == pairs


def test_the_first_run_covers_an_hour_and_the_next_starts_where_it_ended(hourly):
    first, second = hourly(30), hourly(200)
    assert (first.window.since, first.window.until) == (minutes(-40), minutes(20))
    assert (second.window.since, second.window.until) == (minutes(20), minutes(190))


def test_a_late_upload_completes_its_pair_once(store, hourly):
    upload(store, sides(0, "x", "x"), sides(1, {"a": 1}))
    assert (hourly(30).totals.unpaired, hourly(90).totals.pairs) == (1, 0)
    upload(store, sides(1, None, {"a": 2}), sides(0, None, None, "x"))
    late = hourly(150)
    assert (late.totals.pairs, late.totals.late, late.totals.unpaired) == (1, 1, 0)
    assert issues(late)["$.a"].examples[0].new == 2
    assert [spot.count for spot in blind_spots_of(late, "late")] == [1, 1]
    assert hourly(210).totals.pairs == 0


def test_what_stays_pending_becomes_unpaired_once(store, hourly):
    upload(store, sides(0, "x"))
    assert hourly(1, WindowChoice(last=3600)).totals.pending == 1
    assert [hourly(minute).totals.unpaired for minute in (5, 60, 120)] == [0, 1, 0]


def test_a_late_loss_is_reported_once(store, hourly):
    lost = []
    for count in (3, 4, 0):
        write_losses(open_store(store), [Loss(minute=START, pool="shop", host="a", cause="spool_full", count=count)])
        lost.append(hourly(30 + 60 * len(lost)).totals.lost)
    assert lost == [3, 4, 0]


@pytest.mark.parametrize("seed", range(4))
def test_however_uploads_lag_each_pair_counts_exactly_once(store, hourly, seed):
    rng = random.Random(seed)
    uploads = []
    for number in range(60):
        made = rng.uniform(0, 12) * 10
        for record in sides(number, {f"k{number}": 1}, {f"k{number}": 2}, at=minutes(made), exchange=f"e{number}"):
            uploads += [(made + rng.choice([0, 0, 5, 40, 200]), record) for _ in range(rng.choice([1, 1, 2]))]
    counted, last = Counter(), -1
    for now in [20.5, *sorted(rng.uniform(21, 300) for _ in range(6)), 400]:
        upload(store, [record for arrives, record in uploads if last < arrives <= now])
        delta = hourly(now, WindowChoice(last=3600) if last < 0 else None)
        counted.update({path: finding.pairs for path, finding in issues(delta).items()})
        last = now
    assert counted == {f"$.k{number}": 1 for number in range(60)}


def test_a_finding_is_new_only_if_the_last_delta_lacks_it(store, hourly):
    upload(store, sides(0, {"a": 1}, {"a": 2}), sides(0, {"a": 1, "b": 1}, {"a": 2, "b": 2}, at=minutes(40)))
    assert issues(hourly(30))["$.a"].is_new is None
    assert {path: finding.is_new for path, finding in issues(hourly(90)).items()} == {"$.a": False, "$.b": True}


def test_an_entry_pool_that_falls_silent_is_inconclusive(store, hourly):
    upload(store, sides(0, "x", "x"), sides(1, "x", "x", pool="search"), sides(0, "x", "x", at=minutes(40)))
    assert hourly(30).verdict == "pass"
    assert hourly(90).reasons == ["The pool search has 0 compared pairs."]


def test_an_empty_window_after_a_delta_says_what_it_leaves_out(tmp_path):
    done = neo("compare", tmp_path, "--after", "delta.json", cwd=tmp_path)
    assert (done.returncode, "--until now" in done.stderr) == (3, True)
    assert "delta.json does not exist, so a new chain starts" in done.stderr


def test_a_run_with_its_clock_days_ahead_loses_no_pair_of_the_next_and_is_named(store, hourly, caplog):
    hourly(0)
    hourly(3 * 1440)
    upload(store, sides(0, "x", "x", at=minutes(5)), sides(1, "x", "x", at=minutes(150)))
    after = hourly(180)
    assert (after.window.since, after.window.until, after.totals.pairs) == (minutes(-10), minutes(170), 2)
    [spot] = blind_spots_of(after, "no_history")
    assert "ends in the future" in spot.cause
    assert "ends in the future" in caplog.text
    assert not blind_spots_of(hourly(240), "no_history")


def test_a_chain_that_lies_wholly_in_the_future_starts_again_and_admits_the_gap(store, hourly):
    hourly(3 * 1440)
    upload(store, sides(0, "x", "x"))
    after = hourly(30)
    assert after.totals.pairs == 1
    assert "may never have been compared" in blind_spots_of(after, "no_history")[0].cause


def test_a_chain_of_short_windows_counts_each_pair_once(store, hourly, tmp_path):
    def until(end, now):
        return hourly(now, WindowChoice(after=tmp_path / "delta.json", until=minutes(end)))

    base, new = sides(1, "x", "x", at=minutes(1))
    upload(store, sides(0, "x", "x"), [base])
    first = until(60, now=1.5)
    assert (first.window.until, first.totals.pairs, first.totals.pending) == (minutes(1.5), 1, 1)
    upload(store, [new], sides(2, "x", "x", at=minutes(1.75)))
    second = until(3, now=3)
    assert (second.totals.pairs, second.totals.late, second.totals.unpaired) == (2, 1, 0)
    with pytest.raises(NeoError, match="before the end of the --after delta"):
        until(2, now=4)
    assert hourly(60).totals.pairs == 0
