import random

import pytest

from neo.comparators.core import collector
from tests.batch.judging.noise.test_significance import with_control
from tests.batch.stores import compared, issues, sides, upload


@pytest.mark.parametrize("wrong", [1, 30])
@pytest.mark.parametrize("views", [2, 10**6])
def test_a_view_count_does_not_hide_a_wrong_price_in_the_same_text(tmp_path, wrong, views):
    def body(side, number, rng):
        return {"text": f"{rng.randrange(views)} views, £{5 + (side == 'NEW' and number < wrong)}"}

    delta = compared(upload(tmp_path, *with_control(30, body)))
    assert (issues(delta)["$.text"].pairs, delta.totals.issue) == (wrong, wrong)


def test_a_pair_with_two_wrong_spots_counts_once(tmp_path):
    assert issues(compared(upload(tmp_path, sides(0, {"a": "£5, 1 left"}, {"a": "£6, 2 left"}))))["$.a"].pairs == 1


@pytest.mark.parametrize("names", [5, 20, 1000])
def test_noise_beside_words_that_are_data_passes(tmp_path, names):
    def body(side, number, rng):
        name = "".join(random.Random(number % names).choices("abcdefgh", k=6))
        return {"text": f"{name}: {7 + (rng.random() < 0.1)} viewing"}

    assert compared(upload(tmp_path, *with_control(200, body))).verdict == "pass"


def test_many_noisy_items_do_not_hide_a_later_one(tmp_path):
    def body(side, number, rng):
        return [{"id": at, "n": rng.random() if at < 25 else 5 + (side == "NEW")} for at in range(26)]

    assert compared(upload(tmp_path, *with_control(12, body))).verdict == "issues"


def test_a_pair_with_more_changes_than_can_be_judged_is_uncompared(tmp_path, monkeypatch):
    monkeypatch.setattr(collector, "MAX_CHANGES", 2)
    store = upload(tmp_path, sides(0, {"a": [1, 2, 3], "b": 1}, {"a": [4, 5, 6], "b": 2}))
    delta = compared(store, '[[accept]]\npath = "$.a"\nreason = "Intended"')
    assert (delta.verdict, delta.totals.uncompared) == ("inconclusive", 1)


def test_lists_that_the_control_reorders_too_are_noise_however_many_they_are(tmp_path):
    def body(side, number, rng):
        reordered = {"BASE": 0, "CONTROL": 1, "NEW": 2}[side]
        return [{"id": at, "tags": ["b", "a"] if at < reordered else ["a", "b"]} for at in range(3)]

    assert compared(upload(tmp_path, *with_control(12, body))).verdict == "pass"


def test_a_text_with_an_accepted_change_and_noise_counts_as_accepted(tmp_path):
    groups = with_control(5, lambda side, number, rng: {"text": f"took {rng.random():.3f} ms, £{5 + (side == 'NEW')}"})
    delta = compared(upload(tmp_path, *groups), '[[accept]]\npath = "$.text"\nreason = "Intended"')
    assert (delta.verdict, delta.totals.accepted) == ("pass", 5)


def test_a_noisy_column_does_not_hide_the_column_beside_it(tmp_path):
    def page(side, number, rng):
        price = 0 if (side, number) == ("NEW", 3) else 20
        rows = "".join(f"<tr><td>{name}</td><td>{rng.randrange(2)}</td><td>{price}</td></tr>" for name in "ABCDEFGH")
        return f"<table><tr><th>Name</th><th>Views</th><th>Price</th></tr>{rows}</table>"

    [finding] = issues(compared(upload(tmp_path, *with_control(20, page)))).values()
    assert (finding.place.label, finding.pairs) == ("Price", 1)


def test_a_counter_is_still_noise_beside_an_accepted_word(tmp_path):
    def body(side, number, rng):
        return {"text": f"Shoe has {rng.randrange(10**6)} {'visits' if side == 'NEW' else 'views'}"}

    [finding] = issues(compared(upload(tmp_path, *with_control(20, body)))).values()
    assert [edit.text for edit in finding.edits] == ['at "text": "views" became "visits"']


def test_a_number_with_separators_may_be_far_off(tmp_path):
    def body(side, number, rng):
        return {"text": f"{number if side == 'NEW' else 1500 + len(side):,} views"}

    assert "far from" in issues(compared(upload(tmp_path, *with_control(20, body))))["$.text"].reason


@pytest.mark.parametrize(("items", "verdict"), [(0, "issues"), (4, "pass"), (9, "issues")])
def test_a_list_that_is_drawn_again_must_keep_its_length(tmp_path, items, verdict):
    def page(side, number, rng):
        drawn = rng.sample(range(5000), items if side == "NEW" else 4)
        return "<h1>Shoe</h1><ul>" + "".join(f'<li data-id="{one}">item {one}</li>' for one in drawn) + "</ul>"

    assert compared(upload(tmp_path, *with_control(20, page))).verdict == verdict


def test_a_swapped_tie_does_not_excuse_a_reversed_list(tmp_path):
    orders = {"BASE": range(10), "NEW": range(9, -1, -1), "CONTROL": [1, 0, *range(2, 10)]}
    groups = with_control(20, lambda side, number, rng: [{"id": one} for one in orders[side]])
    assert compared(upload(tmp_path, *groups)).verdict == "issues"
