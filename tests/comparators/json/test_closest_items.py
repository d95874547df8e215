import itertools
import random

import deepdiff
import pytest

from tests.comparators.pairs import compared, found


@pytest.fixture
def deepdiff_calls(monkeypatch):
    calls, real = [], deepdiff.DeepDiff
    monkeypatch.setattr(deepdiff, "DeepDiff", lambda *lists, **options: calls.append(lists) or real(*lists, **options))
    return calls


def variants(sizes="SML"):
    """No single value tells these items apart."""
    combinations = itertools.product(["red", "blue"], sizes, ["oak", "pine"])
    return [{"colour": colour, "size": size, "wood": wood, "stock": "few"} for colour, size, wood in combinations]


def sold_out(items, edited):
    return [item | {"stock": "none"} if at in edited else item for at, item in enumerate(items)]


@pytest.mark.parametrize("edited", [range(12), range(0, 12, 2), [1, 6, 7, 10]])
@pytest.mark.parametrize("seed", range(5))
def test_deepdiff_pairs_the_items_of_a_reordered_and_edited_list_by_default(deepdiff_calls, edited, seed):
    base = variants()
    differences = compared(base, random.Random(seed).sample(sold_out(base, edited), len(base))).differences
    assert [(one.kind, one.location) for one in differences] == [
        ("reordered", ""),
        *(("changed", f"$[{at}].stock") for at in edited),
    ]
    assert len(deepdiff_calls) == 1


def titled(*titles, price=1):
    return [{"title": title, "url": f"/{title}", "price": price} for title in titles]


@pytest.mark.parametrize(
    ("base", "new"),
    [
        (variants(), variants()[::-1]),
        (variants(), sold_out(variants(), range(12))),
        (variants(), sold_out(variants(), [3, 4])[1:]),
        (titled(*"abc"), titled(*"abc", price=2)),
        ([{"on": n == 0, "x": 1} for n in range(4)], [{"on": n != 0, "x": 1} for n in range(4)]),
        ([1, 2, 3, 4], [3, 1, 2, 9]),
        ([{"id": 1, "n": 1}, {"id": 2, "n": 2}], [{"id": 2, "n": 3}, {"id": 1, "n": 4}]),
    ],
)
def test_other_lists_do_not_need_deepdiff(deepdiff_calls, base, new):
    assert found(base, new)
    assert deepdiff_calls == []


def test_an_item_that_was_replaced_is_not_taken_for_an_edit(deepdiff_calls):
    assert found(titled(*"abcd"), titled(*"xcab")) == ["reordered $", "removed $[*]", "added $[*]"]
    assert deepdiff_calls


def test_the_walk_stays_exact_where_deepdiff_is_not():
    base = [item | {"__on": 1} for item in variants()]
    new = [item | {"__on": True} for item in reversed(base)]
    assert set(found(base, new)) == {"reordered $", "type_changed $[*].__on"}


@pytest.mark.parametrize("sizes", ["ABCDEFG", "ABCDEFGHIJ"])
def test_a_list_past_the_limit_keeps_neos_alignment(deepdiff_calls, sizes):
    base = variants(sizes)
    assert found(base, sold_out(base, range(len(base)))[::-1])
    assert deepdiff_calls == []


def test_the_lists_of_one_body_share_the_limit(deepdiff_calls):
    base, new = variants(), sold_out(variants(), range(12))[::-1]
    assert found(*([{"id": id, "variants": items} for id in range(50)] for items in (base, new)))
    assert 1 < len(deepdiff_calls) < 5
