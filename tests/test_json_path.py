import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo.json_path import members_of, parse_pattern, spell, steps_of, union


@pytest.mark.parametrize(
    ("pattern", "path", "matches", "covers"),
    [
        ("$.price", "$.price", True, True),
        ("$.price", "$.priceTax", False, False),
        ("$.price", "$.price.net", False, True),
        ("$.a[*].b", "$.a[3].b", True, True),
        ("$.a[0].b", "$.a[*].b", False, False),
        ("$..b", "$.a[*].b", True, True),
        ("$.*.b", '$["a b"].b', True, True),
        ("$['a b']", '$["a b"]', True, True),
        ("$.a", '$["a","b"]', False, False),
        ("$.a", '$.a["x","y"]', False, True),
        ("$..a", "vary", False, False),
    ],
)
def test_patterns_match_whole_steps(pattern, path, matches, covers):
    assert (parse_pattern(pattern).matches(path), parse_pattern(pattern).covers(path)) == (matches, covers)


@given(st.lists(st.text() | st.integers(0, 99) | st.none()))
def test_a_spelled_path_reads_back(steps):
    assert steps_of(spell(steps)) == tuple(steps)


@given(st.lists(st.text(), min_size=2))
def test_a_union_stands_for_its_members(keys):
    assert members_of(union("$.a", keys)) == [spell(["a", key]) for key in keys]
