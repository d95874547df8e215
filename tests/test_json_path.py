import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo.json_path import format_key, format_keys, parse_pattern, split_keys, split_pattern
from neo.place.from_path import place_from_path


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
    place, parsed = place_from_path("json", path), parse_pattern(pattern)
    assert (place.is_named_by(parsed), place.is_covered_by(parsed)) == (matches, covers)


@given(st.lists(st.text()))
def test_formatted_keys_read_back(keys):
    assert [key for key, _ in split_pattern("$" + "".join(map(format_key, keys)))] == keys


@given(st.lists(st.text(), min_size=2))
def test_a_step_to_several_members_reads_back(keys):
    assert split_keys("$.a" + format_keys(keys)) == ("$.a", tuple(keys))
