import random
from datetime import timedelta

import pytest
from msgspec.structs import replace

from neo.batch import WindowChoice
from neo.delta import write_delta
from neo.loss import Loss
from neo.storage import open_store, write_losses
from tests.batch.call_trees import TAX, call, price, shop, tree_records
from tests.batch.stores import blind_spots_of, compared, upload
from tests.support.records import START, a_record


def found(delta):
    return sorted((one.pool, one.comparator, one.kind, one.path) for one in delta.findings if one.status == "issue")


@pytest.mark.parametrize(
    ("base", "new", "expected"),
    [
        (shop(*(price(n, TAX, body={"p": n}) for n in range(9))), None, []),
        (shop(*(price(1, body={"p": n}) for n in range(4))), None, []),
        (shop(*(price(n, call("tax", f"/rates/{n}", parent=False), parent=False) for n in range(4))), None, []),
        (shop(price(1, TAX)), shop(), [("shop", "calls", "removed", "pricing GET /prices")]),
        (shop(price(1)), shop(price(1, TAX)), [("pricing", "calls", "added", "tax GET /rates")]),
        (shop(price(1, TAX)), shop(*[price(1, TAX)] * 20), [("shop", "calls", "repeated", "pricing GET /prices")]),
        (
            shop(call("pricing", "/prices?ids=1,2,3", body=[1, 2, 3])),
            shop(*(call("pricing", f"/prices?ids={n}", body=[n]) for n in (1, 2, 3))),
            [("shop", "calls", "repeated", "pricing GET /prices")],
        ),
        (
            shop(*(price(f"{n}?currency=eur", body={"p": n}) for n in range(6))),
            shop(*(price(n, body={"p": n}) for n in range(6))),
            [("pricing", "request", "removed", "query:currency")],
        ),
        (shop(price("1?q=a%20b")), shop(price("1?q=a%2520b")), [("pricing", "request", "changed", "query:q")]),
        (
            shop(price("1/history")),
            shop(price("1/offers")),
            [("shop", "calls", kind, "pricing GET /prices") for kind in ("added", "removed")],
        ),
        (shop(price(1)), shop(status=500), [("shop", "status", "changed", "status")]),
    ],
)
def test_one_change_in_the_calls_is_one_finding_in_any_order_of_arrival(tmp_path, base, new, expected):
    upload(
        tmp_path, *(tree_records("BASE", base, n, n) + tree_records("NEW", new or base, n, n + 50) for n in range(3))
    )
    assert found(compared(tmp_path)) == expected


@pytest.mark.parametrize("parent", [True, False])
def test_the_origin_is_the_deepest_pool_that_was_asked_the_same_and_did_otherwise(tmp_path, parent):
    def tree(rate, query=""):
        tax = call("tax", f"/rates{query}", body={"rate": rate}, parent=parent)
        return shop(price(1, tax, body={"gross": rate}), body={"total": rate})

    wrong_answer = compared(upload(tmp_path / "a", tree_records("BASE", tree(19)), tree_records("NEW", tree(7))))
    assert {one.path: one.origin for one in wrong_answer.findings} == {
        "$.rate": "tax",
        "$.gross": "tax",
        "$.total": "tax",
    }
    wrong_question = compared(
        upload(tmp_path / "b", tree_records("BASE", tree(19, "?c=de")), tree_records("NEW", tree(7)))
    )
    assert {one.origin for one in wrong_question.findings} == {"pricing"}


def test_examples_draw_both_trees_with_alike_calls_as_one(tmp_path):
    upload(tmp_path, tree_records("BASE", shop(price(1, TAX))), tree_records("NEW", shop(*[price(1, TAX)] * 20)))
    example = compared(tmp_path).findings[0].examples[0]
    assert (example.base, example.new) == (1, 20)
    assert example.base_calls[0].calls[0].calls[0].pool == "tax"
    assert sorted((one.times, one.differs) for one in example.new_calls[0].calls) == [(1, False), (19, True)]


def test_a_cache_that_sometimes_saves_a_call_is_noise_by_the_control(tmp_path):
    rng = random.Random(3)
    for_sides = [(side, number) for number in range(60) for side in ("BASE", "NEW", "CONTROL")]
    upload(tmp_path, *(tree_records(side, shop(*[price(1)] * rng.randrange(2)), number) for side, number in for_sides))
    delta = compared(tmp_path)
    assert (delta.verdict, {one.kind for one in delta.findings}) == ("pass", {"added", "removed"})


def test_a_recorder_that_reported_a_loss_is_a_blind_spot(tmp_path):
    upload(tmp_path, tree_records("BASE", shop(price(1), price(2))), tree_records("NEW", shop(price(1))))
    loss = Loss(minute=START, pool="pricing", host="p", side="NEW", cause="spool_full", count=1)
    write_losses(open_store(tmp_path), [loss])
    delta = compared(tmp_path)
    assert (found(delta), blind_spots_of(delta, "unpaired")[0].where) == ([], ["pricing GET /prices"])


def test_a_damaged_segment_is_not_a_dropped_call(tmp_path):
    upload(tmp_path, *(tree_records(side, shop(price(1))) for side in ("BASE", "NEW")))
    next(tmp_path.glob("NEW/pricing/**/*.zst")).write_bytes(b"broken")
    delta = compared(tmp_path)
    assert (found(delta), delta.verdict) == ([], "inconclusive")


def test_a_missing_caller_in_the_middle_shows_that_its_recorder_lost_it(tmp_path):
    tree = shop(price(1, TAX))
    upload(
        tmp_path,
        tree_records("BASE", tree),
        [record for record in tree_records("NEW", tree) if record.pool != "pricing"],
    )
    delta = compared(tmp_path)
    assert (found(delta), blind_spots_of(delta, "unpaired")[0].pool, delta.totals.pairs) == ([], "pricing", 2)


def test_a_call_that_may_not_be_uploaded_yet_is_not_dropped(tmp_path):
    upload(
        tmp_path,
        *(
            tree_records("BASE", shop(price(1)), n) + tree_records("NEW", shop(*[price(1)] * (n == 0)), n)
            for n in (0, 5000)
        ),
    )
    assert found(compared(tmp_path, now=START + timedelta(seconds=10))) == []
    assert found(compared(tmp_path)) == [("shop", "calls", "removed", "pricing GET /prices")]


def test_a_shared_recorder_that_has_uploaded_later_calls_shows_a_young_call_to_be_dropped(tmp_path):
    groups = [
        tree_records("BASE", shop(price(1)), n) + tree_records("NEW", shop(*[price(1)] * (n == 0)), n)
        for n in (0, 5000, 9000)
    ]
    upload(tmp_path, *([replace(record, host=record.pool) for record in group] for group in groups))
    assert [one.pairs for one in compared(tmp_path, now=START + timedelta(seconds=15)).findings] == [1]


def test_a_downstream_pair_that_a_late_upload_completes_counts_once(tmp_path):
    store, path = tmp_path / "store", tmp_path / "delta.json"
    new = tree_records("NEW", shop(price(1, body={"p": 2})))
    write_delta(compared(upload(store, tree_records("BASE", shop(price(1, body={"p": 1}))), new[:1])), path)
    delta = compared(upload(store, new[1:]), choice=WindowChoice(after=path))
    assert (found(delta), delta.totals.pairs) == ([("pricing", "json", "changed", "$.p")], 1)


def test_imported_records_without_roles_find_their_entry_pool(tmp_path):
    both = tree_records("BASE", shop(price(1))) + tree_records("NEW", shop())
    delta = compared(upload(tmp_path, [replace(record, role=None, exchange=None, parent=None) for record in both]))
    assert (delta.entry_pools, found(delta)) == (["shop"], [("shop", "calls", "removed", "pricing GET /prices")])


def test_records_that_name_each_other_as_callers_do_not_stall(tmp_path):
    loop = [a_record("NEW", pool="pricing", exchange=own, parent=other) for own, other in ("ab", "ba")]
    assert (
        compared(upload(tmp_path, tree_records("BASE", shop()), tree_records("NEW", shop()), loop)).verdict == "issues"
    )


@pytest.mark.parametrize(("recorded", "off"), [("BASE", "NEW"), ("NEW", "BASE")])
def test_calls_that_skip_a_pool_unchanged_show_that_its_recorder_is_off(tmp_path, recorded, off):
    delta = compared(upload(tmp_path, tree_records(recorded, shop(price(1, TAX))), tree_records(off, shop(TAX))))
    assert (found(delta), {spot.pool for spot in blind_spots_of(delta, "unpaired")}) == ([], {"pricing", "tax"})


def test_a_caller_that_asks_the_last_service_in_its_own_way_has_really_skipped_a_pool(tmp_path):
    upload(
        tmp_path, tree_records("BASE", shop(price(1, TAX))), tree_records("NEW", shop(call("tax", "/rates?country=fr")))
    )
    assert [kind for _, _, kind, _ in found(compared(tmp_path))] == ["added", "removed"]


def test_calls_dropped_to_a_pool_that_stored_nothing_of_the_side_come_with_a_warning(tmp_path):
    delta = compared(upload(tmp_path, tree_records("BASE", shop(price(1))), tree_records("NEW", shop())))
    assert (delta.verdict, "its recorder is off" in blind_spots_of(delta, "unpaired")[0].cause) == ("issues", True)
    delta = compared(upload(tmp_path, *(tree_records(side, shop(price(1)), 1) for side in ("BASE", "NEW"))))
    assert (delta.verdict, blind_spots_of(delta, "unpaired")) == ("issues", [])
