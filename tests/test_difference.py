from neo import Difference
from tests.comparators.pairs import compared


def test_a_difference_built_by_hand_equals_the_one_that_neo_finds():
    [found] = compared({"a": ["x"]}, {"a": ["y"]}).differences
    fields = {"comparator": "json", "kind": "changed", "path": "$.a[*]", "location": "$.a[0]", "base": "x"}
    by_hand = Difference(**fields, new="y")
    assert found.place != by_hand.place
    assert (found == by_hand, found != by_hand, len({found, by_hand})) == (True, False, 1)
    assert found != Difference(**fields, new="z")
