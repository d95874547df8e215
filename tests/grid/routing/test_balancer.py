import random
from collections import Counter

import pytest

from neo.grid.quota import Hub, Offer
from neo.grid.routing.balancer import choose_hub
from neo.grid.session_counts import hub_key, slot_key, user_key

A = Offer("chrome", "1", "", "east", Hub("a", 1), count=10)
B = Offer("chrome", "1", "", "east", Hub("b", 1), count=30)
C = Offer("chrome", "1", "", "west", Hub("c", 1), count=60)


def busy(offer, count):
    return {hub_key(offer.hub): count, slot_key(offer): count}


def shares(offers=(A, B, C), **given):
    arguments = {
        "running": {},
        "capacities": {},
        "may_exceed": (),
        "failed_regions": (),
        "unresponsive_hubs": (),
    } | given
    rng = random.Random(1)
    choices = [choose_hub("ann", offers, rng=rng, **arguments) for _ in range(2000)]
    chosen = Counter(choice.offer.hub.name for choice in choices if choice)
    return pytest.approx({name: count / len(choices) for name, count in chosen.items()}, abs=0.04)


def test_without_counts_hubs_are_chosen_by_weight():
    assert shares(running=None) == {"a": 0.1, "b": 0.3, "c": 0.6}


def test_with_counts_hubs_are_chosen_by_free_capacity():
    assert shares(running=busy(B, 30) | busy(C, 50)) == {"a": 0.5, "c": 0.5}


def test_weights_only_never_finds_a_hub_full():
    assert shares(running=busy(B, 30) | busy(C, 50), capacities=None) == {"a": 0.1, "b": 0.3, "c": 0.6}


def test_a_hub_that_may_exceed_its_count_comes_after_those_with_room_and_then_by_weight():
    assert shares(running=busy(B, 30) | busy(C, 70), may_exceed=(A, B, C)) == {"a": 1}
    assert shares((A, B), running=busy(A, 10) | busy(B, 90), may_exceed=(A, B)) == {"a": 0.25, "b": 0.75}


def test_a_hub_that_may_exceed_its_count_comes_before_an_empty_one_that_gave_no_answer():
    assert shares((A, B), running=busy(A, 10), may_exceed=(A, B), unresponsive_hubs={B.hub.id}) == {"a": 1}


def test_another_region_comes_first_and_the_failed_one_last():
    assert shares(failed_regions={"east"}) == {"c": 1}
    assert shares((A, B), failed_regions={"east"}) == {"a": 0.25, "b": 0.75}


def test_a_hub_that_gave_no_answer_comes_last():
    assert shares(unresponsive_hubs={C.hub.id}) == {"a": 0.25, "b": 0.75}
    assert shares((C,), unresponsive_hubs={C.hub.id}) == {"c": 1}


def test_a_hub_that_is_busy_with_other_browsers_comes_last():
    assert shares((A, B), running={hub_key(B.hub): 30}) == {"a": 1}
    assert shares((B,), running={hub_key(B.hub): 30}) == {"b": 1}


def test_a_user_at_the_limit_gets_no_hub():
    limited = Offer("chrome", "1", "", "east", Hub("a", 1), count=10, permitted=2)
    assert shares((limited,), running={user_key("ann", limited): 2}) == {}
    assert shares((limited,), running={user_key("bob", limited): 2}) == {"a": 1}
