import pytest

from neo.fleet.leases import chosen_targets


@pytest.mark.parametrize(
    ("name", "chosen"),
    [("new", [0, 1]), ("new:8080", [0]), ("https://new", [1]), ("http://new", []), ("new-", []), ("new:81", [])],
)
def test_a_target_matches_on_the_parts_that_it_names(name, chosen):
    allowed = ["http://new:8080", "https://new:443", "http://new-2:8080"]

    assert chosen_targets(allowed, [name]) == tuple(allowed[index] for index in chosen)
